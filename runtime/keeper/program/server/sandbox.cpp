#include "runtime/keeper/program/server/sandbox.hpp"

#include <fcntl.h>

#include <algorithm>

#include "runtime/keeper/program/files.hpp"
#include "runtime/keeper/program/results.hpp"
#include "runtime/keeper/program/server/ledger.hpp"

namespace troupe::keeper {
namespace {

// A holder that takes longer than this to kill its processes has been stopped or blocked by its job.
constexpr std::chrono::seconds kKillPatience{5};

v1::KeeperReply closed_reply() { return error_reply("the sandbox is closed"); }

Fallible<Descriptor> open_input(const std::string& path) {
  Descriptor input(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!input || fcntl(input.get(), F_SETFL, 0) != 0) return cannot("read", path);
  return input;
}

void add_files(const std::map<std::string, std::string>& files,
               google::protobuf::RepeatedPtrField<v1::SandboxFile>& messages) {
  for (const auto& [name, content] : files) {
    v1::SandboxFile& file = *messages.Add();
    file.set_name(name);
    file.set_content(content);
  }
}

}  // namespace

Sandbox::Sandbox(const Facilities& facilities, std::string name, Plot plot, LogWriter log, const v1::LedgerEntry& saved)
    : facilities_(facilities),
      name_(std::move(name)),
      plot_(std::move(plot)),
      furnished_(!saved.instance().empty()),
      log_(std::move(log)),
      keys_(saved.keys().begin(), saved.keys().end()),
      early_stops_(saved.stops().begin(), saved.stops().end()),
      closed_(saved.closed()) {
  for (const std::string& mask : saved.masks()) secrets_.add(mask);
  for (const auto& entry : saved.results()) operations_[entry.operation()].result = entry.result();
  for (const v1::SandboxFile& file : saved.files()) files_[file.name()] = file.content();
  if (closed_) log_.close();
}

// Takes a holder if there is none, which then enters the sandbox with this request.
Fallible<> Sandbox::ask_holder(v1::HolderRequest& request, std::vector<Descriptor> descriptors) {
  if (!holder_) {
    auto holder = facilities_.holders.take(*this);
    if (!holder) return std::unexpected(holder.error());
    holder_ = std::move(*holder);

    const v1::SandboxPlace place = facilities_.grounds.place(name_);
    v1::HolderRequest::Enter& enter = *request.mutable_enter();
    enter.set_sandbox(name_);
    enter.set_user_id(plot_.owner);
    enter.set_home(place.home());
    enter.set_files_directory(place.files());
    add_files(files_, *enter.mutable_files());
  }
  holder_->link.send(request, std::move(descriptors));
  return {};
}

void Sandbox::get_ready() {
  v1::HolderRequest request;
  std::ignore = ask_holder(request);  // The first start asks again, and reports the error.
}

void Sandbox::start(v1::ProcessStart& start, Respond respond) {
  const std::uint32_t id = start.operation();
  if (operations_.contains(id)) return attach(id, std::move(respond));
  if (closed_) return respond(closed_reply());

  Operation& operation = operations_[id];
  operation.started_unix_ms = now_unix_ms();
  operation.waiters.push_back(std::move(respond));
  // No output is read before this returns, so the process need not wait for the preamble to be written.
  const v1::LogWrite preamble = std::move(*start.mutable_preamble());
  const bool stopped = early_stops_.contains(id);
  const Fallible<> launched = stopped ? Fallible<>() : launch(start, operation);
  write(preamble);
  if (stopped) finish(id, make_result(v1::ProcessResult::STOPPED, 128 + SIGINT));
  if (!launched) finish(id, not_run(launched.error()));
}

Fallible<> Sandbox::launch(v1::ProcessStart& start, Operation& operation) {
  furnish(start);

  std::vector<Descriptor> descriptors;
  operation.output = std::make_unique<OutputPipe>(start.operation(), secrets_, log_);
  auto output = operation.output->open(facilities_.loop, plot_.owner);
  if (!output) return std::unexpected(output.error());
  descriptors.push_back(std::move(*output));
  if (!start.input_path().empty()) {
    auto input = open_input(start.input_path());
    if (!input) return std::unexpected(input.error());
    descriptors.push_back(std::move(*input));
  }

  v1::HolderRequest request;
  request.mutable_start()->Swap(&start);
  if (auto asked = ask_holder(request, std::move(descriptors)); !asked) return asked;
  for (const v1::SandboxFile& file : request.start().files()) {
    const bool restorable = facilities_.settings.isolated() && !file.collect() && is_file_name(file.name());
    if (restorable) files_[file.name()] = file.content();
  }
  return {};
}

void Sandbox::furnish(const v1::ProcessStart& start) {
  if (!std::exchange(furnished_, true)) facilities_.grounds.furnish(name_, plot_, start);
}

void Sandbox::attach(std::uint32_t operation, Respond respond) {
  const auto found = operations_.find(operation);
  if (found == operations_.end()) {
    respond(error_reply("the operation was never started", v1::KeeperError::NOT_STARTED));
  } else if (found->second.result) {
    respond(result_reply(*found->second.result));
  } else {
    found->second.waiters.push_back(std::move(respond));
  }
}

void Sandbox::stop(const v1::ProcessStop& stop) {
  if (!operations_.contains(stop.operation())) {
    early_stops_.insert(stop.operation());
  } else if (holder_) {
    v1::HolderRequest request;
    *request.mutable_stop() = stop;
    holder_->link.send(request);
  }
}

v1::KeeperReply Sandbox::write(const v1::LogWrite& write) {
  if (keys_.contains(write.key())) return done_reply();
  if (closed_) return closed_reply();
  if (!write.key().empty()) keys_.insert(write.key());
  for (const std::string& mask : write.masks()) secrets_.add(mask);
  for (const v1::LogRecord& record : write.records()) {
    const auto kind = v1::LogRecord::Kind_IsValid(record.kind()) ? record.kind() : v1::LogRecord::NOTE;
    log_.append(kind, record.operation(), mask_text(secrets_, record.text()));
  }
  log_.flush();
  return done_reply();
}

void Sandbox::hash(const v1::FilesHash& hash, Respond respond) {
  if (closed_) return respond(closed_reply());
  v1::HolderRequest request;
  request.set_id(++hash_count_);
  *request.mutable_hash() = hash;
  if (const auto asked = ask_holder(request); !asked) return respond(error_reply(asked.error()));
  hashes_.emplace(request.id(), std::move(respond));
}

void Sandbox::close(std::function<void()> closed) {
  close_waiters_.push_back(std::move(closed));
  closed_ = true;
  if (close_deadline_) return;
  if (!holder_) return complete_close();
  if (!has_processes()) return release_holder(true);
  v1::HolderRequest request;
  request.set_kill_all(true);
  holder_->link.send(request);
  close_deadline_.emplace(facilities_.loop, kKillPatience, [this] { on_holder_lost(); });
}

void Sandbox::complete_close() {
  close_deadline_.reset();
  for (auto& [id, operation] : operations_) {
    if (const auto output = std::move(operation.output)) output->drain();
  }
  log_.close();
  for (const auto& closed : std::exchange(close_waiters_, {})) closed();
}

void Sandbox::on_holder_event(v1::HolderEvent& event) {
  holder_busy_ = event.busy();
  if (event.has_ended()) finish(event.id(), std::move(*event.mutable_ended()));
  if (event.has_hashed()) {
    if (const auto waiter = hashes_.extract(event.id())) waiter.mapped()(event.hashed());
  }
  if (event.has_killed_all()) release_holder(!event.busy());
}

void Sandbox::on_holder_lost() { release_holder(false); }

// Whatever still ran has been killed with it.
void Sandbox::release_holder(bool reusable) {
  if (reusable) {
    facilities_.holders.give_back(std::move(holder_));
  } else {
    facilities_.holders.destroy(std::move(holder_));
  }
  holder_busy_ = false;

  constexpr std::string_view kKilled = "the process that holds the job's sandbox was killed";
  for (const auto& [id, operation] : operations_) {
    if (operation.result) continue;
    finish(id, closed_ ? make_result(v1::ProcessResult::STOPPED, kKilledExitCode)
                       : make_result(v1::ProcessResult::EXITED, kKilledExitCode, kKilled));
  }
  for (const auto& [id, respond] : std::exchange(hashes_, {})) respond(closed_ ? closed_reply() : error_reply(kKilled));
  if (closed_) complete_close();
}

void Sandbox::finish(std::uint32_t id, v1::ProcessResult result) {
  Operation& operation = operations_[id];
  if (operation.output) {
    operation.output->drain();
    operation.output->filter().hand_over(result);
  }
  result.set_started_unix_ms(operation.started_unix_ms);
  result.set_ended_unix_ms(now_unix_ms());

  // If the disk is full the result is still answered from memory, and written again by `suspend`.
  v1::LedgerEntry entry;
  entry.add_results()->set_operation(id);
  *entry.mutable_results(0)->mutable_result() = result;
  append_to_ledger(name_, entry, false);

  operation.result = std::move(result);
  for (const Respond& respond : std::exchange(operation.waiters, {})) respond(result_reply(*operation.result));
}

bool Sandbox::has_processes() const {
  const auto is_running = [](const auto& entry) { return !entry.second.result; };
  return holder_busy_ || !hashes_.empty() || close_deadline_ || std::ranges::any_of(operations_, is_running);
}

bool Sandbox::suspend(const std::string& instance) {
  furnish({});
  v1::LedgerEntry entry;
  for (const auto& [id, operation] : operations_) {
    if (operation.output) operation.output->drain();
    v1::LedgerEntry::Result& saved = *entry.add_results();
    saved.set_operation(id);
    *saved.mutable_result() = *operation.result;
  }
  entry.set_instance(instance);
  entry.set_user_id(plot_.owner);
  entry.mutable_masks()->Add(secrets_.secrets().begin(), secrets_.secrets().end());
  entry.mutable_keys()->Add(keys_.begin(), keys_.end());
  entry.mutable_stops()->Add(early_stops_.begin(), early_stops_.end());
  add_files(files_, *entry.mutable_files());
  entry.set_closed(closed_);
  entry.set_log_cut(log_.is_cut());
  return log_.sync() && append_to_ledger(name_, entry, true);
}

}  // namespace troupe::keeper

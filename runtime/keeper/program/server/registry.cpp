#include "runtime/keeper/program/server/registry.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/keeper/client.hpp"
#include "runtime/keeper/program/files.hpp"
#include "runtime/keeper/program/privilege.hpp"
#include "runtime/keeper/program/results.hpp"
#include "runtime/keeper/program/server/ledger.hpp"

namespace troupe::keeper {
namespace {

constexpr std::size_t kMaxSandboxNameBytes = 200;

std::string random_token() {
  std::string token(20, '\0');
  for (char& c : token) c = "abcdefghijklmnopqrstuvwxyz234567"[arc4random_uniform(32)];
  return token;
}

bool is_sandbox_name(const std::string& name) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-'; };
  return is_file_name(name) && name.size() <= kMaxSandboxNameBytes && std::ranges::all_of(name, is_allowed);
}

// An isolated job of an ordinary user has the keeper's user id, with which it could tamper with a holder or keep a way
// into a directory. So nothing that it has touched serves another job.
bool is_rootless(const v1::KeeperSettings& settings) { return settings.isolated() && geteuid() != 0; }

std::string refusal_for(const std::string& cause) {
  return "this host cannot isolate jobs: " + cause +
         (geteuid() == 0 ? ". Run the node where root may make namespaces and mounts, such as outside a container"
                         : ". Run the node as root, or allow unprivileged user namespaces");
}

v1::KeeperReply unknown_reply() {
  return error_reply("the keeper that held this sandbox is gone, so what happened in it is unknown",
                     v1::KeeperError::UNKNOWN);
}

}  // namespace

Registry::Registry(EventLoop& loop, const v1::KeeperSettings& settings)
    : Registry(loop, settings, is_rootless(settings) ? enter_user_namespace() : Fallible<>()) {}

Registry::Registry(EventLoop& loop, const v1::KeeperSettings& settings, Fallible<> privileged)
    : settings_(settings),
      loop_(loop),
      users_(settings.isolated()),
      holders_(loop, settings, !is_rootless(settings)),
      grounds_(settings.isolated(), !is_rootless(settings), random_token()) {
  if (privileged && settings.isolated()) privileged = holders_.probe();
  if (!privileged) refusal_ = refusal_for(privileged.error());

  const auto continued = take_clean_exit_marker();
  instance_ = continued.value_or(random_token());
  if (continued) restore();
}

// A sandbox that cannot be restored is left as if it were another instance's.
void Registry::restore() {
  for (const std::string& name : list_directory(open_directory(AT_FDCWD, "sandboxes"))) {
    const v1::LedgerEntry saved = read_ledger(name);
    if (saved.instance() == instance_ && adopt(name, {saved.user_id()}, saved)) users_.reserve(saved.user_id());
  }
}

Sandbox* Registry::find(const std::string& name) const {
  const auto found = sandboxes_.find(name);
  return found == sandboxes_.end() ? nullptr : found->second.get();
}

void Registry::handle(v1::KeeperRequest& request, Respond respond) {
  const std::string& name = request.sandbox();
  if (request.has_hello()) return respond(facts());
  if (!is_sandbox_name(name)) return respond(error_reply("'" + name + "' is not a sandbox's name"));
  if (request.has_open()) return respond(open(name));
  if (request.has_remove()) return remove(name, respond);

  Sandbox* sandbox = find(name);
  if (request.has_close()) {
    if (sandbox == nullptr) return respond(done_reply());
    return sandbox->close([sandbox, respond] {
      v1::KeeperReply reply;
      reply.set_done(!sandbox->log().lacks_its_mark());
      respond(reply);
    });
  }
  if (sandbox == nullptr || request.instance() != instance_) return respond(answer_for_other_instance(request));

  switch (request.request_case()) {
    case v1::KeeperRequest::kStart:
      return sandbox->start(*request.mutable_start(), std::move(respond));
    case v1::KeeperRequest::kAttach:
      return sandbox->attach(request.attach().operation(), std::move(respond));
    case v1::KeeperRequest::kStop:
      sandbox->stop(request.stop());
      return respond(done_reply());
    case v1::KeeperRequest::kWrite:
      return respond(sandbox->write(request.write()));
    case v1::KeeperRequest::kHash:
      return sandbox->hash(request.hash(), std::move(respond));
    default:
      return respond(error_reply("this keeper does not know the request"));
  }
}

v1::KeeperReply Registry::facts() const {
  v1::KeeperReply reply;
  v1::KeeperFacts& facts = *reply.mutable_facts();
  facts.set_protocol_version(kProtocolVersion);
  facts.set_instance(instance_);
  facts.set_refusal(refusal_);
  facts.set_pid(getpid());
  return reply;
}

v1::KeeperReply Registry::answer_for_other_instance(const v1::KeeperRequest& request) const {
  if (!request.has_start() && !request.has_attach()) return unknown_reply();
  const std::uint32_t operation = request.has_start() ? request.start().operation() : request.attach().operation();
  const v1::LedgerEntry ledger = read_ledger(request.sandbox());
  for (const auto& entry : ledger.results()) {
    if (entry.operation() == operation) return result_reply(entry.result());
  }
  return unknown_reply();
}

v1::KeeperReply Registry::open(const std::string& name) {
  if (!refusal_.empty()) return error_reply(refusal_);
  if (find(name) == nullptr) {
    if (grounds_.exists(name)) return unknown_reply();
    if (const auto created = create(name); !created) return error_reply(created.error());
    find(name)->get_ready();
  }
  v1::KeeperReply reply;
  v1::SandboxPlace& place = *reply.mutable_place() = grounds_.place(name);
  place.set_instance(instance_);
  place.set_user(users_.name());
  return reply;
}

Fallible<> Registry::create(const std::string& name) {
  const uid_t user = users_.take();
  const auto plot = grounds_.make(name, user);
  auto created = plot ? adopt(name, *plot, {}) : std::unexpected(plot.error());
  if (!created) {
    forget(name);
    users_.give_back(user);
  }
  return created;
}

Fallible<> Registry::adopt(const std::string& name, const Plot& plot, const v1::LedgerEntry& saved) {
  auto log =
      LogWriter::open(sandbox_directory(name) + "/log", settings_.log_limit_bytes(), saved.log_cut(), writeback_);
  if (!log) return std::unexpected(log.error());
  const Facilities facilities{settings_, loop_, holders_, grounds_};
  sandboxes_.emplace(name, std::make_unique<Sandbox>(facilities, name, plot, std::move(*log), saved));
  return {};
}

void Registry::remove(const std::string& name, const Respond& respond) {
  const auto closed = [this, name, respond] {
    forget(name);
    respond(done_reply());
  };
  if (Sandbox* sandbox = find(name)) return sandbox->close(closed);
  closed();
}

void Registry::forget(const std::string& name) {
  std::optional<Plot> plot;
  if (auto entry = sandboxes_.extract(name)) {
    plot = entry.mapped()->plot();
    users_.give_back(plot->owner);
    loop_.dispose(std::move(entry.mapped()));
  }
  grounds_.remove(name, std::move(plot));
}

void Registry::remove_all() {
  // Deferred, as a removal may change the map at once.
  for (const auto& entry : sandboxes_) {
    loop_.defer([this, name = entry.first] { remove(name, [](const v1::KeeperReply&) {}); });
  }
}

bool Registry::has_processes() const {
  return std::ranges::any_of(sandboxes_, [](const auto& entry) { return entry.second->has_processes(); });
}

void Registry::suspend() {
  bool saved = true;
  for (const auto& [name, sandbox] : sandboxes_) saved = sandbox->suspend(instance_) && saved;
  if (saved) leave_clean_exit_marker(instance_);
}

}  // namespace troupe::keeper

#include "runtime/keeper/program/holder/brood.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "runtime/keeper/program/holder/step_files.hpp"
#include "runtime/keeper/program/process_tree.hpp"
#include "runtime/keeper/program/results.hpp"

namespace troupe::keeper {
namespace {

using std::chrono::milliseconds;

// SIGKILL is repeated, since a process can fork between being listed and being signalled.
constexpr milliseconds kKillInterval{20};
// What sudo started cannot be signalled, and is not awaited for longer than this.
constexpr milliseconds kUnreachablePatience{1000};
constexpr std::uint64_t kLongestTimeoutMs = std::uint64_t{1} << 40;

// The deputy's report if it has come; an empty one if the deputy ended without.
std::optional<v1::HolderEvent> take_report(Deputy& deputy) {
  v1::HolderEvent report;
  if (deputy.reports.next(report)) return report;
  pollfd polled{.fd = deputy.reports.socket(), .events = POLLIN};
  if (poll(&polled, 1, 0) <= 0) return std::nullopt;
  deputy.reports.receive(report);
  return report;
}

void await_child(milliseconds patience) {
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  const timespec timeout{.tv_nsec = std::chrono::nanoseconds(patience).count()};
  sigtimedwait(&child, nullptr, &timeout);
}

}  // namespace

Brood::Brood(const v1::KeeperSettings& settings, v1::HolderRequest::Enter place)
    : settings_(settings), place_(std::move(place)) {}

std::optional<uid_t> Brood::job_user() const {
  return settings_.isolated() ? std::optional(place_.user_id()) : std::nullopt;
}

Fallible<> Brood::start(const v1::ProcessStart& start, Descriptor output, Descriptor input) {
  if (auto written = write_step_files(place_.files_directory(), start.files()); !written) return written;

  Operation operation;
  const Launch plan{start, place_.home(), job_user(), std::move(output), std::move(input)};
  if (has_processes_) {
    auto shepherd = fork_shepherd(plan);
    if (!shepherd) return std::unexpected(shepherd.error());
    deputies_.insert(shepherd->pid);
    operation.shepherd = std::move(*shepherd);
  } else {
    const auto main = launch(plan);
    if (!main) return std::unexpected(main.error());
    operation.main = *main;
  }
  has_processes_ = true;

  for (const v1::SandboxFile& file : start.files()) {
    if (file.collect()) operation.collected.push_back(file.name());
  }
  if (start.timeout_ms() > 0) {
    operation.deadline = Clock::now() + milliseconds(std::min(start.timeout_ms(), kLongestTimeoutMs));
  }
  operations_.emplace(start.operation(), std::move(operation));
  return {};
}

void Brood::stop(const v1::ProcessStop& stop) {
  const auto found = operations_.find(stop.operation());
  if (found == operations_.end()) return;
  Operation& operation = found->second;
  if (operation.phase == Phase::running) operation.ending = v1::ProcessResult::STOPPED;
  const Phase phase = stop.force() ? Phase::killed : Phase::interrupted;
  if (phase > operation.phase) escalate(operation, phase);
}

Fallible<> Brood::hash(std::uint64_t id, const v1::FilesHash& request) {
  auto hasher = fork_hasher(request, place_.home(), job_user());
  if (!hasher) return std::unexpected(hasher.error());
  has_processes_ = true;
  deputies_.insert(hasher->pid);
  hashers_.emplace(id, std::move(*hasher));
  return {};
}

void Brood::escalate(Operation& operation, Phase phase) {
  const int signal = phase == Phase::interrupted ? SIGINT : phase == Phase::terminated ? SIGTERM : SIGKILL;
  const bool reached = signal_tree(operation, signal) > 0;
  const auto now = Clock::now();
  if (reached || phase != operation.phase) operation.last_reached = now;
  operation.phase = phase;
  operation.deadline = now + kKillInterval;
  if (phase == Phase::interrupted) operation.deadline = now + milliseconds(settings_.interrupt_grace_ms());
  if (phase == Phase::terminated) operation.deadline = now + milliseconds(settings_.terminate_grace_ms());
}

int Brood::signal_tree(const Operation& operation, int signal) const {
  if (!operation.shepherd) return signal_descendants(getpid(), signal, deputies_);
  return deputies_.contains(operation.shepherd->pid) ? signal_descendants(operation.shepherd->pid, signal) : 0;
}

bool Brood::tree_is_dead(const Operation& operation) const {
  if (operation.shepherd) return !deputies_.contains(operation.shepherd->pid);
  return !has_processes_ || (!deputies_.empty() && signal_tree(operation, 0) == 0);
}

void Brood::reap() {
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
    deputies_.erase(ended);
    for (auto& [id, operation] : operations_) {
      if (operation.main == ended && !operation.exit_code) operation.exit_code = exit_code_of(status);
    }
  }
  has_processes_ = ended == 0;
}

std::optional<v1::ProcessResult> Brood::advance(Operation& operation) {
  if (operation.shepherd && !operation.exit_code) {
    if (const auto report = take_report(*operation.shepherd)) {
      operation.exit_code = report->has_ended() ? report->ended().exit_code() : kKilledExitCode;
    }
  }
  if (operation.exit_code && (operation.phase == Phase::running || tree_is_dead(operation))) {
    return make_result(operation.ending, *operation.exit_code);
  }
  if (!operation.deadline || Clock::now() < *operation.deadline) return std::nullopt;

  if (operation.phase == Phase::running) {
    operation.ending = v1::ProcessResult::TIMED_OUT;
    escalate(operation, Phase::interrupted);
  } else {
    escalate(operation, operation.phase == Phase::interrupted ? Phase::terminated : Phase::killed);
  }
  if (Clock::now() - operation.last_reached < kUnreachablePatience) return std::nullopt;
  return make_result(operation.ending, operation.exit_code.value_or(kKilledExitCode),
                     "some of the step's processes belong to another user and could not be stopped");
}

std::vector<v1::HolderEvent> Brood::advance() {
  if (has_processes_) reap();
  std::vector<v1::HolderEvent> events;
  for (auto at = operations_.begin(); at != operations_.end();) {
    auto result = advance(at->second);
    if (result) {
      collect_step_files(place_.files_directory(), at->second.collected, *result);
      events.emplace_back().set_id(at->first);
      *events.back().mutable_ended() = std::move(*result);
    }
    at = result ? operations_.erase(at) : std::next(at);
  }
  for (auto at = hashers_.begin(); at != hashers_.end();) {
    const auto report = take_report(at->second);
    if (report) {
      events.emplace_back().set_id(at->first);
      *events.back().mutable_hashed() =
          report->has_hashed() ? report->hashed() : error_reply("hashFiles did not finish within 120 seconds");
    }
    at = report ? hashers_.erase(at) : std::next(at);
  }
  return events;
}

void Brood::add_descriptors(std::vector<pollfd>& polled) const {
  for (const auto& [id, operation] : operations_) {
    if (operation.shepherd && !operation.exit_code) polled.push_back({operation.shepherd->reports.socket(), POLLIN});
  }
  for (const auto& [id, hasher] : hashers_) polled.push_back({hasher.reports.socket(), POLLIN});
}

std::optional<Brood::Clock::time_point> Brood::next_deadline() const {
  std::optional<Clock::time_point> next;
  for (const auto& [id, operation] : operations_) {
    if (operation.deadline && (!next || *operation.deadline < *next)) next = operation.deadline;
  }
  return next;
}

void Brood::kill_all() {
  auto last_reached = Clock::now();
  while (has_processes_ && Clock::now() - last_reached < kUnreachablePatience) {
    // The first process of a PID namespace can signal all the others in one step that no fork outruns.
    const bool owns_namespace = settings_.isolated() && getpid() == 1;
    if (owns_namespace ? kill(-1, SIGKILL) == 0 : signal_descendants(getpid(), SIGKILL) > 0)
      last_reached = Clock::now();
    await_child(kKillInterval);
    reap();
  }
}

}  // namespace troupe::keeper

#include "runtime/keeper/program/holder/deputy.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <functional>

#include "runtime/keeper/program/holder/hash_files.hpp"
#include "runtime/keeper/program/privilege.hpp"
#include "runtime/keeper/program/results.hpp"

namespace troupe::keeper {
namespace {

constexpr unsigned kHashLimitSeconds = 120;

void close_all_but(std::vector<int> kept) {
  std::ranges::sort(kept);
  int next = STDERR_FILENO + 1;
  for (const int descriptor : kept) {
    if (descriptor > next) close_range(next, descriptor - 1, 0);
    next = std::max(next, descriptor + 1);
  }
  close_range(next, ~0U, 0);
}

Fallible<Deputy> fork_deputy(std::vector<int> kept, const std::function<void(Channel&)>& work) {
  auto sockets = make_socket_pair();
  if (!sockets) return std::unexpected(sockets.error());
  const pid_t pid = fork();
  if (pid < 0) return cannot("start a process");
  if (pid > 0) return Deputy{pid, Channel(std::move(sockets->ours))};

  Channel reports(std::move(sockets->theirs));
  kept.push_back(reports.socket());
  close_all_but(std::move(kept));
  work(reports);
  _exit(0);
}

void shepherd(const Launch& plan, Channel& reports) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const auto main = launch(plan);
  close_all_but({reports.socket()});

  v1::HolderEvent report;
  report.set_refusal(main ? "" : main.error());
  if (!reports.send(report) || !main) return;

  int status = 0;
  for (pid_t ended = 0; (ended = wait(&status)) > 0;) {
    if (ended != *main) continue;
    report.mutable_ended()->set_exit_code(exit_code_of(status));
    reports.send(report);
  }
}

v1::KeeperReply hash_as(std::optional<uid_t> user, const v1::FilesHash& request, const std::string& home) {
  if (user && !become_job_user(*user)) return error_reply(cannot("drop privileges").error());
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  alarm(kHashLimitSeconds);

  const auto digest = hash_files(request, home);
  if (!digest) return error_reply(digest.error());
  v1::KeeperReply reply;
  reply.set_digest(*digest);
  return reply;
}

}  // namespace

Fallible<Deputy> fork_shepherd(const Launch& plan) {
  auto deputy = fork_deputy({plan.output.get(), plan.input.get()}, [&](Channel& reports) { shepherd(plan, reports); });
  if (!deputy) return deputy;
  // Waiting for the launch means that a stop which follows at once finds the process.
  v1::HolderEvent launched;
  if (deputy->reports.receive(launched) && !launched.refusal().empty()) return std::unexpected(launched.refusal());
  return deputy;
}

Fallible<Deputy> fork_hasher(const v1::FilesHash& request, const std::string& home, std::optional<uid_t> user) {
  return fork_deputy({}, [&](Channel& reports) {
    v1::HolderEvent report;
    *report.mutable_hashed() = hash_as(user, request, home);
    reports.send(report);
  });
}

}  // namespace troupe::keeper

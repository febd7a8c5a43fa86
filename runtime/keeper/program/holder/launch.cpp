#include "runtime/keeper/program/holder/launch.hpp"

#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <vector>

#include "runtime/keeper/program/privilege.hpp"

namespace troupe::keeper {
namespace {

using Texts = google::protobuf::RepeatedPtrField<std::string>;

// Everything that the child needs, as it may not allocate, and the place where it says what went wrong.
struct ChildPlan {
  const Launch& launch;
  std::vector<char*> arguments;
  std::vector<std::string> directories_to_make;
  const char* directory;

  const char* volatile failed_action = nullptr;
  const char* volatile failed_subject = nullptr;
  volatile int error = 0;
};

std::vector<char*> c_strings(const Texts& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool any_holds_nul(const Texts& texts) {
  return std::any_of(texts.begin(), texts.end(), [](const std::string& text) { return text.contains('\0'); });
}

bool make_with_parents(char* path, mode_t mode) {
  if (mkdir(path, mode) == 0 || errno == EEXIST) return true;
  char* slash = std::strrchr(path, '/');
  if (errno != ENOENT || slash == nullptr || slash == path) return false;
  *slash = '\0';
  const bool made_parent = make_with_parents(path, mode);
  *slash = '/';
  return made_parent && (mkdir(path, mode) == 0 || errno == EEXIST);
}

[[noreturn]] void fail_child(ChildPlan& child, const char* action, const char* subject = "") {
  child.error = errno;
  child.failed_action = action;
  child.failed_subject = subject;
  _exit(127);
}

// Descriptors and privileges go before any path is used, since an earlier step may have planted links.
[[noreturn]] void run_child(ChildPlan& child) {
  const Launch& plan = child.launch;
  if (setsid() < 0 || dup2(plan.output.get(), STDOUT_FILENO) < 0 || dup2(plan.output.get(), STDERR_FILENO) < 0 ||
      (plan.input && dup2(plan.input.get(), STDIN_FILENO) < 0) || close_range(STDERR_FILENO + 1, ~0U, 0) != 0) {
    fail_child(child, "set up the process");
  }
  if (plan.user && !become_job_user(*plan.user)) fail_child(child, "drop privileges");

  for (std::string& path : child.directories_to_make) {
    const mode_t mode = plan.start.private_directories() ? 0700 : 0755;
    if (!make_with_parents(path.data(), mode)) fail_child(child, "make the directory", path.c_str());
  }
  if (chdir(child.directory) != 0) fail_child(child, "enter the directory", child.directory);

  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(child.arguments.front(), child.arguments.data());
  fail_child(child, "run", child.arguments.front());
}

// posix_spawn can neither change user nor make directories, and fork would copy the page tables.
[[gnu::noinline]] pid_t start_child(ChildPlan& child) {
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (pid == 0) run_child(child);
  return pid;
}

}  // namespace

Fallible<pid_t> launch(const Launch& plan) {
  const v1::ProcessStart& start = plan.start;
  if (start.arguments().empty()) return std::unexpected("there is no program to run");
  if (any_holds_nul(start.arguments()) || any_holds_nul(start.environment()) || start.directory().contains('\0')) {
    return std::unexpected("an argument, a variable or the directory holds a NUL byte");
  }
  ChildPlan child{.launch = plan,
                  .arguments = c_strings(start.arguments()),
                  .directories_to_make = {start.make_directories().begin(), start.make_directories().end()},
                  .directory = (start.directory().empty() ? plan.home : start.directory()).c_str()};

  // execvp takes PATH from `environ`.
  std::vector<char*> environment = c_strings(start.environment());
  char** const own_environment = std::exchange(environ, environment.data());
  const pid_t pid = start_child(child);
  environ = own_environment;

  if (pid < 0) return cannot("start a process");
  if (child.failed_action == nullptr) return pid;
  waitpid(pid, nullptr, 0);
  errno = child.error;
  return cannot(child.failed_action, child.failed_subject);
}

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace troupe::keeper

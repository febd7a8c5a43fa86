#include "runtime/etcd/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

namespace troupe::etcd {
namespace {

struct Launch {
  std::vector<char*> arguments;
  std::vector<char*> environment;
  pid_t parent = 0;
  int output = -1;
  int error = 0;
};

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Runs in the child, on this process's memory, and so must not allocate or lock.
int become_program(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != launch.parent) return 1;
  // A terminal's Ctrl-C is for the node, which hands over before it stops its member.
  ::setsid();
  const sched_param no_priority{};
  if (::sched_getscheduler(0) == SCHED_BATCH) ::sched_setscheduler(0, SCHED_OTHER, &no_priority);

  ::dup2(launch.output, STDOUT_FILENO);
  ::dup2(launch.output, STDERR_FILENO);
  ::dup2(::open("/dev/null", O_RDONLY), STDIN_FILENO);
  ::closefrom(STDERR_FILENO + 1);

  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);

  ::execvpe(launch.arguments.front(), launch.arguments.data(), launch.environment.data());
  launch.error = errno;
  return 1;
}

// As posix_spawn does, which cannot ask for a signal at the parent's death.
pid_t start_child(Launch& launch) {
  std::vector<char> stack(size_t{64} << 10);
  sigset_t all;
  sigset_t former;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &former);
  const pid_t pid = ::clone(become_program, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &launch);
  if (pid < 0) launch.error = errno;
  ::pthread_sigmask(SIG_SETMASK, &former, nullptr);
  return pid;
}

}  // namespace

Process::Process(const std::vector<std::string>& arguments, const std::vector<std::string>& environment) {
  Launch launch{pointers_to(arguments), pointers_to(environment), ::getpid()};
  std::array<int, 2> pipe{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  output_ = pipe[0];
  launch.output = pipe[1];
  pid_ = start_child(launch);
  ::close(launch.output);
  if (launch.error == 0) return;
  finish();
  throw std::system_error(launch.error, std::generic_category(), "cannot run " + arguments.front());
}

Process::~Process() { finish(); }

std::optional<std::string> Process::read(std::chrono::milliseconds patience) {
  pollfd readable{output_, POLLIN};
  if (::poll(&readable, 1, static_cast<int>(patience.count())) <= 0) return "";
  std::array<char, 4096> block{};
  const ssize_t count = ::read(output_, block.data(), block.size());
  if (count <= 0) return std::nullopt;
  return std::string(block.data(), count);
}

void Process::terminate() const {
  if (pid_ > 0) ::kill(pid_, SIGTERM);
}

std::string Process::finish() {
  int status = 0;
  if (const pid_t pid = std::exchange(pid_, 0); pid > 0) {
    ::kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
  }
  if (output_ >= 0) ::close(std::exchange(output_, -1));
  return WIFSIGNALED(status) ? "signal " + std::to_string(WTERMSIG(status))
                             : "status " + std::to_string(WEXITSTATUS(status));
}

}  // namespace troupe::etcd

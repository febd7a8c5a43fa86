#include "cli/signals.hpp"

#include <pthread.h>

namespace troupe::cli {
namespace {

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // A held signal arrives even if it is ignored, which would defeat nohup.
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  return signals;
}

}  // namespace

HeldSignals::HeldSignals() {
  sigset_t signals = stop_signals();
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, &previous_);
}

HeldSignals::~HeldSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

bool stop_requested() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1 ||
         sigismember(&pending, SIGHUP) == 1;
}

Interrupts::Interrupts(const HeldSignals& /*held*/, std::function<void(bool force)> stop)
    : thread_([this, stop = std::move(stop)](const std::stop_token& token) {
        const sigset_t signals = stop_signals();
        for (int number = 0; sigwait(&signals, &number) == 0 && !token.stop_requested();) {
          stop(++count_ > 1 || number == SIGHUP);
        }
      }) {}

Interrupts::~Interrupts() {
  thread_.request_stop();
  pthread_kill(thread_.native_handle(), SIGINT);
}

}  // namespace troupe::cli

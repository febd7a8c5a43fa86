#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <thread>

namespace troupe::cli {

// Holds back SIGINT, SIGTERM, SIGHUP and SIGPIPE from this thread and from those that it starts, so that whatever is
// made within the object's life is cleaned up. One that is still pending at the end takes its usual effect.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

 private:
  sigset_t previous_{};
};

// Whether a held signal asks the process to stop.
bool stop_requested();

// Takes the held signals that ask the process to stop, on a thread of its own.
class Interrupts {
 public:
  // `stop` is forced from the second signal on, and on a hang-up, after which nobody is there to send another.
  Interrupts(const HeldSignals& held, std::function<void(bool force)> stop);
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  int count() const { return count_; }

 private:
  std::atomic<int> count_ = 0;
  std::jthread thread_;
};

}  // namespace troupe::cli

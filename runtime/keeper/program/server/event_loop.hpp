#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "runtime/keeper/descriptor.hpp"

namespace troupe::keeper {

// Calls back, on one thread, when descriptors are ready and timers are due. Each ready descriptor gets one call a
// turn, so a callback that does a bounded amount of work cannot starve the others.
class EventLoop {
 public:
  using Clock = std::chrono::steady_clock;
  class Watch;
  class Timer;

  EventLoop();

  // Waits for something to happen, and handles it.
  void turn();

  // Runs `task` at the end of this turn, when no callback is on the stack.
  void defer(std::move_only_function<void()> task) { deferred_.push_back(std::move(task)); }

  // Destroys an object whose own callback may be running.
  template <typename Owner>
  void dispose(Owner owner) {
    defer([doomed = std::move(owner)] {});
  }

 private:
  using TimerKey = std::pair<Clock::time_point, std::uint64_t>;

  int timeout_ms() const;

  Descriptor epoll_;
  std::uint64_t next_id_ = 0;
  std::unordered_map<std::uint64_t, std::shared_ptr<std::function<void()>>> watches_;
  std::map<TimerKey, std::function<void()>> timers_;
  std::vector<std::move_only_function<void()>> deferred_;
};

// Calls back while a descriptor, which outlives it, is readable or has ended. The callback may destroy it.
class EventLoop::Watch {
 public:
  Watch(EventLoop& loop, int descriptor, std::function<void()> ready);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  // Whether to call back when it is writable, too.
  void await_writable(bool wanted);

 private:
  void control(int operation);

  EventLoop& loop_;
  const int descriptor_;
  const std::uint64_t id_;
  bool awaits_writable_ = false;
};

// Calls back once, unless it is destroyed first. The callback may destroy it.
class EventLoop::Timer {
 public:
  Timer(EventLoop& loop, Clock::duration delay, std::function<void()> due);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { loop_.timers_.erase(key_); }

 private:
  EventLoop& loop_;
  const TimerKey key_;
};

}  // namespace troupe::keeper

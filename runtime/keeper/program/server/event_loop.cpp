#include "runtime/keeper/program/server/event_loop.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <array>

namespace troupe::keeper {

EventLoop::EventLoop() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {}

int EventLoop::timeout_ms() const {
  if (!deferred_.empty()) return 0;
  if (timers_.empty()) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(timers_.begin()->first.first - Clock::now());
  return std::max(0, static_cast<int>(left.count()));
}

void EventLoop::turn() {
  std::array<epoll_event, 64> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), timeout_ms());
  for (int i = 0; i < count; ++i) {
    const std::uint64_t id = events[i].data.u64;
    if (const auto found = watches_.find(id); found != watches_.end()) {
      const auto ready = found->second;
      (*ready)();
    }
  }
  while (!timers_.empty() && timers_.begin()->first.first <= Clock::now()) timers_.extract(timers_.begin()).mapped()();
  while (!deferred_.empty()) {
    for (auto& task : std::exchange(deferred_, {})) task();
  }
}

EventLoop::Watch::Watch(EventLoop& loop, int descriptor, std::function<void()> ready)
    : loop_(loop), descriptor_(descriptor), id_(loop.next_id_++) {
  loop_.watches_.emplace(id_, std::make_shared<std::function<void()>>(std::move(ready)));
  control(EPOLL_CTL_ADD);
}

EventLoop::Watch::~Watch() {
  control(EPOLL_CTL_DEL);
  loop_.watches_.erase(id_);
}

void EventLoop::Watch::await_writable(bool wanted) {
  if (std::exchange(awaits_writable_, wanted) != wanted) control(EPOLL_CTL_MOD);
}

void EventLoop::Watch::control(int operation) {
  epoll_event event{.events = awaits_writable_ ? EPOLLIN | EPOLLOUT : EPOLLIN, .data = {.u64 = id_}};
  epoll_ctl(loop_.epoll_.get(), operation, descriptor_, &event);
}

EventLoop::Timer::Timer(EventLoop& loop, Clock::duration delay, std::function<void()> due)
    : loop_(loop), key_(Clock::now() + delay, loop.next_id_++) {
  loop_.timers_.emplace(key_, std::move(due));
}

}  // namespace troupe::keeper

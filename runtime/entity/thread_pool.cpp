#include "runtime/entity/thread_pool.hpp"

#include <thread>
#include <utility>

namespace troupe::entity {
namespace {

constexpr auto kIdleThreadLife = std::chrono::seconds(30);

}  // namespace

void ThreadPool::drain() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  for (Sleeper* sleeper : sleepers_) sleeper->woken.notify_one();
  thread_ended_.wait(lock, [this] { return threads_ == 0; });
}

void ThreadPool::run(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (sleepers_.empty()) {
    std::thread(&ThreadPool::work, this, std::move(task)).detach();
    ++threads_;
    return;
  }
  sleepers_.back()->task = std::move(task);
  sleepers_.back()->woken.notify_one();
  sleepers_.pop_back();
}

void ThreadPool::work(std::function<void()> task) {
  Sleeper self{.task = std::move(task)};
  std::unique_lock lock(mutex_, std::defer_lock);
  while (true) {
    std::exchange(self.task, nullptr)();
    lock.lock();
    sleepers_.push_back(&self);
    self.woken.wait_for(lock, kIdleThreadLife, [&] { return self.task || closing_; });
    if (!self.task) break;
    lock.unlock();
  }
  std::erase(sleepers_, &self);
  --threads_;
  thread_ended_.notify_one();
}

}  // namespace troupe::entity

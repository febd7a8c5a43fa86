#include "runtime/keeper/program/server/background.hpp"

namespace troupe::keeper {

void Background::post(std::move_only_function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  posted_.notify_one();
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

void Background::work(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (!posted_.wait(lock, stop, [this] { return !tasks_.empty(); })) return;
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace troupe::keeper

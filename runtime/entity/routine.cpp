#include "runtime/entity/routine.hpp"

#include <spdlog/spdlog.h>

namespace troupe::entity {

void Routine::start() { thread_ = std::thread(&Routine::repeat, this); }

void Routine::poke() {
  const std::scoped_lock lock(mutex_);
  poked_ = true;
  changed_.notify_one();
}

void Routine::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

bool Routine::stopping() const {
  const std::scoped_lock lock(mutex_);
  return stopping_;
}

void Routine::repeat() {
  std::string last_error;
  while (!stopping()) {
    Duration rest = std::chrono::seconds(1);
    try {
      rest = pass_();
      last_error.clear();
    } catch (const std::exception& error) {
      if (std::exchange(last_error, error.what()) != error.what()) spdlog::error("{}: {}", name_, error.what());
    }
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, rest, [this] { return poked_ || stopping_; });
    poked_ = false;
  }
}

}  // namespace troupe::entity

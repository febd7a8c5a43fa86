#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace troupe::keeper {

// Runs tasks that wait for the disk, in order, on a thread that starts with the first. Destruction completes them all.
class Background {
 public:
  void post(std::move_only_function<void()> task);

 private:
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::move_only_function<void()>> tasks_;
  std::jthread thread_;
};

}  // namespace troupe::keeper

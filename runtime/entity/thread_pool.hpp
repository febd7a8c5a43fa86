#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

namespace troupe::entity {

// Runs each task at once, on a thread of its own, because a task may block for as long as a step runs. Threads are
// reused and end when idle. Callers bound the number of tasks.
class ThreadPool {
 public:
  ThreadPool() = default;
  ~ThreadPool() { drain(); }

  void run(std::function<void()> task);
  // Waits for every task. From then on, a thread ends with its task.
  void drain();

 private:
  struct Sleeper {
    std::condition_variable woken;
    std::function<void()> task;
  };

  void work(std::function<void()> task);

  std::mutex mutex_;
  std::vector<Sleeper*> sleepers_;  // The last to sleep is the first to wake: its cache is warm and the rest can end.
  size_t threads_ = 0;
  bool closing_ = false;
  std::condition_variable thread_ended_;
};

}  // namespace troupe::entity

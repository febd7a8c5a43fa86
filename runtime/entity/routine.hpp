#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "runtime/entity/clock.hpp"

namespace troupe::entity {

// Work that a thread of its own does again and again. Safe to call from any thread.
class Routine {
 public:
  // `pass` returns how long to rest. If it throws, that is logged under `name`, and it rests for a second.
  Routine(std::string name, std::function<Duration()> pass) : name_(std::move(name)), pass_(std::move(pass)) {}
  ~Routine() { stop(); }

  void start();
  // Ends the rest, or the next one.
  void poke();
  // Waits for the pass in hand.
  void stop();
  // For a long pass to ask.
  bool stopping() const;

 private:
  void repeat();

  const std::string name_;
  const std::function<Duration()> pass_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool poked_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace troupe::entity

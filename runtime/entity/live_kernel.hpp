#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "runtime/entity/actor_system.hpp"
#include "runtime/entity/kernel.hpp"
#include "runtime/entity/thread_pool.hpp"

namespace troupe::entity {

// A kernel on real time: its entities are CAF actors, one thread commits and fires timers, and effects get threads
// of their own.
class LiveKernel final : private Stage {
 public:
  struct Parts {
    journal::Journal& journal;
    ActorSystem& actors;
    std::vector<Kind> kinds;
    Effects effects;
    std::function<void(Body)> transmit;
    // Called when a commit has failed. The kernel has halted.
    std::function<void(const std::string& error)> failed;
    KernelLimits limits;
  };

  explicit LiveKernel(Parts parts);
  // Stops, then waits for the effects that are running; their results are dropped.
  ~LiveKernel() override;

  void start(std::string suspect = {});
  // Returns once all that was done is committed and no handler runs.
  void stop();

  Kernel& kernel() { return kernel_; }

 private:
  Duration monotonic() const override;
  WallTime wall() const override;
  std::unique_ptr<Shell> activate(std::shared_ptr<Cell> cell) override;
  void perform(EffectCall call) override;
  void transmit(Body frame) override { parts_.transmit(std::move(frame)); }
  void wake() override;

  void drive();

  Parts parts_;
  Kernel kernel_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
  bool stopping_ = false;

  std::mutex cells_mutex_;
  std::condition_variable cell_ended_;
  size_t cells_ = 0;

  ThreadPool effect_threads_;
  std::thread driver_;
};

}  // namespace troupe::entity

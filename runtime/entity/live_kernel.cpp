#include "runtime/entity/live_kernel.hpp"

#include <random>

namespace troupe::entity {

LiveKernel::LiveKernel(Parts parts)
    : parts_(std::move(parts)),
      kernel_(parts_.journal, *this, std::move(parts_.kinds), std::random_device()(), parts_.limits) {}

LiveKernel::~LiveKernel() { stop(); }

void LiveKernel::start(std::string suspect) {
  kernel_.recover(std::move(suspect));
  driver_ = std::thread(&LiveKernel::drive, this);
}

void LiveKernel::stop() {
  if (driver_.joinable()) {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_one();
    driver_.join();
  }
  if (auto stopped = kernel_.stop(); !stopped) parts_.failed(stopped.error());

  std::unique_lock lock(cells_mutex_);
  cell_ended_.wait(lock, [this] { return cells_ == 0; });
}

void LiveKernel::drive() {
  while (true) {
    const auto quiet = kernel_.advance();
    if (!quiet) return parts_.failed(quiet.error());

    std::unique_lock lock(mutex_);
    if (*quiet > Duration::zero()) changed_.wait_for(lock, *quiet, [this] { return woken_ || stopping_; });
    if (stopping_) return;
    woken_ = false;
  }
}

void LiveKernel::wake() {
  {
    const std::scoped_lock lock(mutex_);
    woken_ = true;
  }
  changed_.notify_one();
}

Duration LiveKernel::monotonic() const {
  return std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

WallTime LiveKernel::wall() const {
  return std::chrono::time_point_cast<WallTime::duration>(std::chrono::system_clock::now());
}

std::unique_ptr<Shell> LiveKernel::activate(std::shared_ptr<Cell> cell) {
  // A cell outlives its shell by the deliveries in its mailbox, and `stop` must outwait it.
  {
    const std::scoped_lock lock(cells_mutex_);
    ++cells_;
  }
  Cell* const counted = cell.get();
  return parts_.actors.spawn({counted, [this, cell = std::move(cell)](Cell*) {
                                const std::scoped_lock lock(cells_mutex_);
                                if (--cells_ == 0) cell_ended_.notify_all();
                              }});
}

void LiveKernel::perform(EffectCall call) {
  effect_threads_.run([this, call = std::move(call)] { kernel_.finish_effect(call, parts_.effects.perform(call)); });
}

}  // namespace troupe::entity

#pragma once

#include <atomic>
#include <filesystem>
#include <optional>

#include "actors/api/front.hpp"
#include "actors/peer/switchboard.hpp"
#include "runtime/entity/live_kernel.hpp"
#include "runtime/journal/replica.hpp"

namespace troupe::cli {

// Drives a coordinator's replica, and runs a kernel for each term in which it leads. When a term ends, all its actors
// and whatever was uncommitted are dropped. Safe to call from any thread.
class Terms {
 public:
  struct Parts {
    std::filesystem::path scratch;  // Its own, beside the store.
    storage::DiskStore& store;
    journal::Replica& replica;
    const actors::Membership& membership;
    entity::ActorSystem& actors;
    entity::Effects effects;
    entity::KernelLimits limits;
    std::string suspect;  // See CrashWitness.
    actors::Leadership& leadership;
    actors::Front& front;
    actors::Switchboard& switchboard;
    std::function<void()> standing_changed;
    std::function<void()> store_replaced;
    std::function<void(const std::string& error)> failed;
  };

  explicit Terms(Parts parts);
  ~Terms();

  void start();
  // Commits what was done, and asks the successor to take over.
  void step_aside(const std::string& successor);
  // The same, and then follows no more.
  void stop(const std::string& successor);

 private:
  struct Term;
  using Instant = std::chrono::steady_clock::time_point;

  entity::Duration follow();
  bool may_lead() const;
  void announce(const journal::Replica::Status& status);
  void catch_up(const journal::Replica::Status& status);

  entity::Duration reign();
  void begin_term();
  void end_term();

  Parts parts_;
  entity::ThreadPool undertakers_;

  // Only `following_`'s.
  journal::Replica::Status announced_;
  Instant last_current_ = std::chrono::steady_clock::now();
  Instant next_catch_up_;

  std::atomic<uint64_t> epochs_won_ = 0;
  std::atomic<bool> abstaining_ = false;

  // Only `reigning_`'s.
  std::shared_ptr<Term> term_;
  uint64_t last_term_ = 0;

  std::mutex mutex_;
  std::optional<std::string> successor_;

  // Apart, so that the head is rewritten while a kernel recovers.
  entity::Routine following_;
  entity::Routine reigning_;
};

}  // namespace troupe::cli

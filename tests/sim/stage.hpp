#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/entity/kernel.hpp"
#include "tests/sim/world.hpp"

namespace troupe::sim {

using Kinds = std::function<std::vector<entity::Kind>()>;

// Runs the real kernel on one thread and on virtual time. Nothing happens unless a method is called.
class Stage : private entity::Stage {
 public:
  Stage(World& world, Kinds kinds, entity::KernelLimits limits = {})
      : world_(world), kinds_(std::move(kinds)), limits_(limits) {}

  // Starts a new kernel from what the journal holds.
  void open(journal::Journal& journal, std::string suspect = {});
  // Loses all that is not committed.
  void close();
  bool is_open() const { return kernel_ != nullptr; }
  entity::Kernel& kernel() { return *kernel_; }

  // Lets one actor, chosen by chance, take one delivery. False if all mailboxes are empty.
  bool take_turn();
  // Fires timers and commits, if either is due. False if a commit failed and the kernel has halted.
  bool advance();
  // One of those two, by chance if both are due. False as `advance` is.
  bool work();
  bool has_mail() const { return !ready_.empty(); }
  Duration next_due() const { return has_mail() ? world_.now : advance_due_; }

  std::deque<entity::EffectCall> effects;  // Released, and waiting for whoever plays the outside.
  std::deque<entity::Body> frames;

 protected:
  World& world_;

 private:
  struct Mailbox {
    std::shared_ptr<entity::Cell> cell;
    std::deque<entity::Delivery> deliveries;
  };
  class SimulatedShell;

  Duration monotonic() const override { return world_.now; }
  entity::WallTime wall() const override;
  std::unique_ptr<entity::Shell> activate(std::shared_ptr<entity::Cell> cell) override;
  void perform(entity::EffectCall call) override { effects.push_back(std::move(call)); }
  void transmit(entity::Body frame) override { frames.push_back(std::move(frame)); }
  void wake() override { advance_due_ = world_.now; }

  Kinds kinds_;
  entity::KernelLimits limits_;
  std::vector<std::shared_ptr<Mailbox>> ready_;
  Duration advance_due_ = Duration::max();
  std::unique_ptr<entity::Kernel> kernel_;
};

}  // namespace troupe::sim

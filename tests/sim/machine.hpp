#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "runtime/entity/kernel.hpp"
#include "tests/sim/memory_journal.hpp"

namespace troupe::sim {

// Virtual time and chance, shared by all machines of one simulation.
struct World {
  explicit World(uint64_t seed) : random(seed) {}

  size_t pick(size_t choices) { return random() % choices; }
  bool chance(double probability) { return static_cast<double>(random() % 1'000'000) < probability * 1'000'000; }

  entity::Duration now{};
  std::mt19937_64 random;
};

// The real kernel on one thread and on virtual time. Nothing happens unless a method is called.
class Machine final : private entity::Stage {
 public:
  Machine(World& world, std::function<std::vector<entity::Kind>()> kinds, entity::KernelLimits limits = {});

  // Loses all that is not committed, and recovers from the journal.
  void restart(std::string suspect = {});

  // Lets one actor, chosen by chance, take one delivery. False if all mailboxes are empty.
  bool take_turn();
  // Fires timers and commits, if either is due. False if a commit failed and the kernel has halted.
  bool advance();
  entity::Duration next_due() const { return next_due_; }
  bool has_mail() const { return !ready_.empty(); }

  // Takes turns and commits until nothing more happens without time passing.
  void settle();
  // The same while time passes.
  void run_for(entity::Duration duration);

  // Set once the reply has come.
  using Pending = std::shared_ptr<std::optional<entity::Reply>>;
  Pending ask(entity::Kernel::Request request);

  entity::Kernel& kernel() { return *kernel_; }

  MemoryJournal journal;
  std::deque<entity::EffectCall> effects;  // Released, and waiting for whoever plays the outside.
  std::deque<entity::Body> frames;

 private:
  struct Mailbox {
    std::shared_ptr<entity::Cell> cell;
    std::deque<entity::Delivery> deliveries;
  };
  class SimulatedShell;

  entity::Duration monotonic() const override { return world_.now; }
  entity::WallTime wall() const override;
  std::unique_ptr<entity::Shell> activate(std::shared_ptr<entity::Cell> cell) override;
  void perform(entity::EffectCall call) override { effects.push_back(std::move(call)); }
  void transmit(entity::Body frame) override { frames.push_back(std::move(frame)); }
  void wake() override { next_due_ = world_.now; }

  World& world_;
  std::function<std::vector<entity::Kind>()> kinds_;
  entity::KernelLimits limits_;
  std::vector<std::shared_ptr<Mailbox>> ready_;
  entity::Duration next_due_{};
  std::unique_ptr<entity::Kernel> kernel_;
};

}  // namespace troupe::sim

#pragma once

#include "tests/sim/fake_keeper.hpp"
#include "tests/sim/memory_journal.hpp"
#include "tests/sim/node.hpp"

namespace troupe::sim {

// A worker's kernel, its keeper, and what its uplink remembers.
class Worker final : public Node {
 public:
  // Its labels are `linux` and its name.
  Worker(World& world, Witness& witness, const std::string& name, uint32_t slots, Kinds kinds);
  ~Worker() override { stage.close(); }

  void start() override;
  void crash() override;
  bool runs() const { return stage.is_open(); }
  Duration next_due() const override { return std::min(stage.next_due(), keeper.next_due()); }
  void work(bool disk_fails) override;

  // Restarts on another store: an earlier copy of its own, or an empty one. The keeper goes on.
  void replace_store(const MemoryJournal& other);
  void set_capacity(v1::Capacity capacity);

  // Whichever line began the latest round gets the frames.
  void receive(uint64_t connection, const entity::Body& frame);
  uint64_t route() const { return route_; }
  // Counts its starts. A connection does not outlive one.
  uint64_t life() const { return life_; }

  MemoryJournal journal;
  FakeKeeper keeper;
  uint64_t incarnation = 0;  // The latest that it has seen.

 private:
  v1::Capacity capacity_;
  uint64_t life_ = 0;
  uint64_t route_ = 0;
  uint64_t route_round_ = 0;
};

}  // namespace troupe::sim

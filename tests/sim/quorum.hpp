#pragma once

#include <deque>
#include <unordered_map>

#include "tests/sim/coordinator.hpp"
#include "tests/sim/witness.hpp"

namespace troupe::sim {

// The coordinators of one incarnation, and their shared log. The first leads alone; the others start empty.
class Quorum {
 public:
  struct Parts {
    World& world;
    const Witness& witness;
    const entity::Effects& effects;
    Kinds kinds;
  };

  Quorum(const Parts& parts, uint64_t incarnation, const std::vector<std::string>& names);

  // What stewards do: shares the journal, fetches checkpoints, and trims.
  void tend();

  // The one that leads the latest epoch, or null.
  Coordinator* leader();
  uint64_t epoch() const { return epoch_; }
  // All run, and have applied the same entries.
  bool in_step() const;

  void term_began(const Coordinator& leader);
  // Checks a store against those that had applied as much.
  void compare(const Coordinator& member, uint64_t applied);

  const uint64_t incarnation;
  const entity::Effects& effects;
  MemoryLog log;
  std::deque<Coordinator> members;
  bool replaced = false;  // By a later incarnation.
  size_t checkpoints = 0;

 private:
  void fetch_checkpoint(Coordinator& member);
  void trim();

  World& world_;
  const Witness& witness_;
  uint64_t epoch_ = 0;
  uint64_t trimmed_ = 0;
  std::unordered_map<uint64_t, size_t> digests_;  // By the last entry applied.
};

}  // namespace troupe::sim

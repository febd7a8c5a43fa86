#pragma once

#include <map>
#include <optional>
#include <vector>

#include "tests/sim/simulation.hpp"

namespace troupe::sim {

// Strikes a cluster with faults, whatever it is working on: now and then, and in the midst of its turns. Each seed
// leaves some kinds of fault out, so that the others go deeper. It must live for as long as the cluster runs.
class Storm {
 public:
  enum class Force {
    harmless,  // Nothing that may change a result, as long as the storm is shorter than the grace.
    harmful,   // Lost disks and keepers, failed spawns, cancels, removals and reincarnations too.
  };

  // It dies down by itself after `length`.
  Storm(Simulation& cluster, Force force, Duration length);

  // Ends it now, repairs everything, and resumes the cluster.
  void heal();

 private:
  using Fault = void (Storm::*)();

  void strike();
  void strike_now_and_then();
  void die_down();
  void repair_later(std::function<void()> repair);
  Coordinator& some_coordinator();
  Worker& some_worker();

  void crash(Node& node);
  void crash_coordinator() { crash(some_coordinator()); }
  void crash_all_coordinators();
  void crash_worker() { crash(some_worker()); }
  void pause_coordinator();
  void hand_over();
  void cut_off_from_log();
  void cut_off_worker();
  void drain();
  void pause_cluster();
  void read();

  void wipe_worker();
  void roll_back_worker();
  void crash_keeper();
  void fail_spawns();
  void hang_spawns();
  void cancel_run();
  void remove_worker();
  void revive();
  void restore();
  void reincarnate(const std::string& founder, const MemoryStore& store);

  Simulation& cluster_;
  World& world_;
  Duration longest_lull_;
  std::vector<Fault> faults_;
  bool raging_ = true;
  uint64_t last_repair_ = 0;
  std::map<uint64_t, std::function<void()>> repairs_;
};

}  // namespace troupe::sim

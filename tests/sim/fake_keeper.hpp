#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "proto/worker.pb.h"
#include "runtime/entity/kernel.hpp"
#include "tests/sim/witness.hpp"
#include "tests/sim/world.hpp"

namespace troupe::sim {

// Plays a worker's effects on virtual time. Like the real keeper it outlives the node, starts a step once in its
// sandbox, and knows nothing of a sandbox that was removed.
//
// A step's script is words: `sleep SECONDS` takes that long, `fail` always fails, `flaky` fails in the run's first
// attempt, and `chatty` makes the job's log a blob. A job's outputs are evaluated without steps.
class FakeKeeper {
 public:
  struct Execution {
    std::string job;  // RUN/ATTEMPT/SPEC/LEG/STEP
    uint64_t offer = 0;
    Duration began;
    Duration ends;
    v1::Status outcome;  // Unspecified if it died with the keeper.
  };
  struct Sandbox {
    std::map<uint32_t, size_t> steps;  // Places in `executions`.
    std::set<uint32_t> stopped;
    bool chatty = false;
    bool lost = false;  // A former keeper opened it.
  };
  enum class Hang { nothing, spawns, everything };

  FakeKeeper(World& world, Witness& witness, std::string node, uint32_t slots)
      : slots(slots), world_(world), witness_(witness), node_(std::move(node)) {}

  void accept(entity::EffectCall call);
  Duration next_due() const { return due_; }
  // Answers the calls that are done.
  void serve(entity::Kernel& kernel);
  // The node is gone.
  void hang_up();

  void crash();
  void hang(Hang what);
  // As a node does when it starts.
  void remove_unknown(const storage::Reader& store);

  // The steps that run now.
  std::vector<Execution> running() const;

  std::vector<Execution> executions;  // Every step that ran, in order.
  std::map<std::string, Sandbox> sandboxes;
  uint32_t slots;
  size_t opens = 0;  // Failed ones too.
  size_t failing_opens = 0;

 private:
  using Outcome = std::optional<entity::EffectResult<entity::Body>>;

  Outcome perform(const entity::EffectCall& call);
  Outcome open(const std::string& name);
  Outcome remove(const std::string& name);
  Outcome run_step(const v1::RunStep& request, const entity::EffectCall& call, Sandbox& sandbox);
  void begin_step(const v1::RunStep& request, const v1::CreateAttempt& order, Sandbox& sandbox);
  void check_slots() const;
  void kill(size_t execution, v1::Status outcome);
  void stir() { due_ = calls_.empty() ? Duration::max() : world_.now; }

  World& world_;
  Witness& witness_;
  std::string node_;
  std::vector<entity::EffectCall> calls_;
  Duration due_ = Duration::max();
  Hang hang_ = Hang::nothing;
};

}  // namespace troupe::sim

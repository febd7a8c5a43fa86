#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "proto/worker.pb.h"
#include "tests/sim/machine.hpp"

namespace troupe::sim {

// Plays a worker's effects on virtual time. Like the real keeper it outlives the node and starts a step once.
//
// A step's script is words: `sleep SECONDS` takes that long, `fail` always fails, and `flaky` fails in the run's
// first attempt. A job's outputs are evaluated without steps.
class FakeKeeper {
 public:
  struct Execution {
    std::string job;  // RUN/ATTEMPT/SPEC/LEG/STEP
    entity::Duration began;
    entity::Duration ends;
    v1::Status outcome;
  };

  explicit FakeKeeper(World& world) : world_(world) {}

  // Answers those of the worker's effects that are done. False if none is.
  bool serve(Machine& worker);
  entity::Duration next_due() const;

  // Every step that ran, by sandbox and step.
  std::map<std::pair<std::string, uint32_t>, Execution> executions;
  std::set<std::string> sandboxes;
  size_t failing_opens = 0;
  bool frozen = false;

 private:
  using Outcome = std::optional<entity::EffectResult<entity::Body>>;

  Outcome perform(const entity::EffectCall& call);
  Outcome run_step(const v1::RunStep& request, const v1::CreateAttempt& order);
  void stop_step(const v1::StopStep& request, const v1::CreateAttempt& order);

  World& world_;
  std::set<std::pair<std::string, uint32_t>> stopped_;
};

}  // namespace troupe::sim

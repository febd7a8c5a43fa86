#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "proto/run.pb.h"
#include "storage/store.hpp"

namespace troupe::sim {

// A broken rule.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, std::string_view rule, std::string_view subject = "") {
  if (!holds) throw Violation(std::string(rule).append(subject.empty() ? "" : ": ").append(subject));
}

// Sees what the cluster tells its clients and what it does on its workers, and throws as soon as that breaks a rule.
// A submission is known by its origin's `sha`, whichever run ids it gets.
class Witness {
 public:
  void submitted(const v1::CreateRun& order);
  void acknowledged(const std::string& submission, const std::string& run);
  // The submission of each run that must exist.
  const std::map<std::string, std::string>& runs() const { return runs_; }

  struct StepStart {
    std::string node;
    uint64_t offer = 0;
    uint32_t step = 0;
    std::string submission;
    std::string spec;
    std::string leg;  // With the run's attempt.
  };
  void step_started(const StepStart& start);

  void term_began(const storage::Reader& store) const;
  // What this store does not know of, the cluster may lose or run again.
  void reincarnated(const storage::Reader& store, uint64_t incarnation);

 private:
  bool remembered(uint64_t offer) const;

  std::map<std::pair<std::string, std::string>, uint32_t> retries_;  // By submission and spec.
  std::map<std::string, std::string> runs_;
  std::set<std::pair<uint64_t, uint32_t>> started_steps_;
  std::map<uint64_t, std::string> nodes_;                  // By offer.
  std::map<std::string, std::set<uint64_t>> attempts_;     // The offers under which each job ran.
  std::map<uint64_t, std::set<uint64_t>> known_attempts_;  // To the store with which each incarnation began.
};

}  // namespace troupe::sim

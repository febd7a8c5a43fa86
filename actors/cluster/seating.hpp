// The leader's decisions about the coordinators, as plain functions of the records and the reports.
#pragma once

#include <map>
#include <string>

#include "proto/node.pb.h"

namespace troupe::actors {

struct Situation {
  v1::ClusterState cluster;
  std::map<std::string, v1::CoordinatorReport> reports;  // Of those that can be heard.
  std::string leader;
  uint32_t newest_generation = 0;
  // No entry after this one has been trimmed, by any leader.
  uint64_t trim_bound = 0;
};

// One change. The next is decided once this one shows in the records.
struct Move {
  enum class Kind {
    wait,
    record,   // Only the member's record changes.
    move,     // etcd learns its new address first.
    seat,     // As a learner.
    promote,  // To a voter.
    unseat,
    remove,  // From the records. It has no seat.
    step_aside,
    trust,  // The newest generation of the authorities.
  };
  Kind kind = Kind::wait;
  v1::Member member;  // As it is to be recorded.
  std::string why;    // What a change that is due waits for.
};

Move next_move(const Situation& situation);

// The last entry that may be trimmed.
uint64_t trim_point(const Situation& situation);

bool can_lead(const Situation& situation, const std::string& name);
// The voter that is best placed to lead after `leader`, or nobody.
std::string choose_successor(const Situation& situation);

}  // namespace troupe::actors

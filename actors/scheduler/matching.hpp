#pragma once

#include <string>

#include "proto/scheduler.pb.h"

namespace troupe::actors {

// How many more offers the peer takes now.
uint32_t room_for_offers(const v1::SchedulerState::Peer& peer);

// Where a job can go now. The explanation is drawn from the same verdicts as the choice.
class Match {
 public:
  using Peers = google::protobuf::RepeatedPtrField<v1::SchedulerState::Peer>;

  Match(const v1::Demand& demand, const Peers& peers);

  // The index of the matching peer with the most room, or -1.
  int free_peer() const { return free_peer_; }
  // Some peer could run the job, once it is connected, undrained and has a free slot.
  bool servable() const { return servable_; }
  // Why a job with this demand has not started.
  std::string explain() const;

 private:
  const v1::Demand& demand_;
  const Peers& peers_;
  int free_peer_ = -1;
  bool slot_is_free_ = false;
  bool servable_ = false;
};

}  // namespace troupe::actors

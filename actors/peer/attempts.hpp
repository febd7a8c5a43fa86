#pragma once

#include <string>

#include "actors/kinds.hpp"
#include "proto/link.pb.h"

namespace troupe::actors {

// By offer.
inline constexpr Table<v1::StartedJob> kStartedJobs{"started"};

// The attempts that were started on one peer, for one turn. A worker speaks only of those.
class Attempts {
 public:
  Attempts(v1::PeerState& state, Turn& turn) : state_(state), turn_(turn) {}

  // For the job that sent this turn's message.
  void start(const v1::StartAttempt& order);
  // False if the attempt does not run.
  bool cancel(const v1::CancelAttempt& request);
  std::optional<v1::StartedJob> running(uint64_t offer) const;

  void step_ended(const v1::StepEnded& ended);
  void ended(v1::AttemptEnded ended);
  void lose(uint64_t offer, const std::string& reason);
  void lose_all(const std::string& reason);

  // What a new session begins with: the desired state, then the cancels that the last one may not have delivered.
  v1::BeginSession desired() const;
  std::vector<v1::CancelAttempt> cancels() const;
  // Loses the attempts that the worker does not have.
  void reconcile(const v1::Inventory& inventory);

 private:
  std::vector<entity::Row<v1::StartedJob>> all() const { return turn_.scan(kStartedJobs, "", "", SIZE_MAX); }
  v1::PeerState& state_;
  Turn& turn_;
};

}  // namespace troupe::actors

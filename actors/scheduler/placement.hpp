#pragma once

#include <optional>
#include <string>

#include "actors/cluster/cluster.hpp"
#include "actors/scheduler/queues.hpp"

namespace troupe::actors {

// By peer and number.
inline constexpr Table<v1::OpenOffer> kOpenOffers{"offers"};

struct OfferId {
  std::string peer;
  uint64_t number = 0;

  static OfferId from_key(std::string_view key);
  std::string key() const { return peer + '\0' + ordered(number); }
};

// Moves jobs between the queues and the peers, for one turn. A job has at most one current offer, and until it starts
// it can be moved.
class Placement {
 public:
  Placement(v1::SchedulerState& state, Turn& turn) : state_(state), turn_(turn), queues_(state, turn) {}

  const v1::ClusterState& cluster();
  const v1::Settings& settings() { return cluster().settings().settings(); }
  v1::SchedulerState::Peer* find_peer(std::string_view name);

  // Offers the job at once, or queues it.
  void place(const std::string& job, v1::Ticket ticket, Queues::End end);
  // Serves the queues in rotation until a whole round finds no free slot.
  void dispatch(v1::Dispatch progress = {});
  // A queue is served when a slot comes free or, if no peer matches it, runs out of time.
  void classify(const v1::Queue& queue);
  void expire(const v1::ExpireQueue& expiry);
  void withdraw_job(const std::string& job);

  // Takes an offer back, and places its job elsewhere. With a `spawn_error`, the job never returns to that peer.
  void reroute(const OfferId& id, v1::OpenOffer offer, const std::string& spawn_error = "");
  // The offer holds no slot any more.
  void release(const OfferId& id, const v1::OpenOffer& offer, const v1::AgentReleased& released);
  // Gives a peer no offer for a while that grows each time.
  void pass_over(v1::SchedulerState::Peer& peer);

  void watch_offers();
  void withdraw(const OfferId& id, v1::OpenOffer offer);
  void delay(const std::string& job, std::string reason);
  void fail(const std::string& job, std::string reason);

 private:
  bool serve(const v1::Queue& queue);
  void offer(const std::string& job, v1::Ticket ticket, int free_peer);
  // Removes and returns the job's ticket, if this is its current offer.
  std::optional<v1::Ticket> take_ticket(const OfferId& id, const v1::OpenOffer& offer);
  void place_again(const OfferId& id, const std::string& job, v1::Ticket ticket, const std::string& spawn_error);

  v1::SchedulerState& state_;
  Turn& turn_;
  Queues queues_;
  std::optional<v1::ClusterState> cluster_;
};

}  // namespace troupe::actors

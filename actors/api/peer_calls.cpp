// Listing, draining and removing nodes.
#include <fmt/core.h>

#include <thread>

#include "actors/api/api.hpp"
#include "actors/cluster/cluster.hpp"
#include "actors/peer/roster.hpp"
#include "proto/scheduler.pb.h"

namespace troupe::actors {
namespace {

using entity::Refusal;

constexpr std::chrono::seconds kRemovalPatience{20};
constexpr std::chrono::seconds kSeatingPatience{5};

void add_heard(const v1::Heartbeat& heartbeat, v1::Peer& peer) {
  peer.set_slots(heartbeat.capacity().slots());
  *peer.mutable_labels() = heartbeat.capacity().labels();
  peer.set_agents(heartbeat.agents());
  peer.set_version(heartbeat.version());
  peer.set_protocol(heartbeat.protocol());
  *peer.mutable_host() = heartbeat.host();
  peer.set_certificate_expires_unix_ms(heartbeat.certificate_expires_unix_ms());
}

Reply drain_peer(const Api& api, const v1::DrainPeerRequest& request) {
  if (Reply drained = api.leadership.await({peer_address(request.name()), make_body(request)}); !drained)
    return drained;
  const v1::ListPeersResponse all = list_peers(api);
  const auto peer = std::ranges::find(all.peers(), request.name(), &v1::Peer::name);
  if (peer == all.peers().end()) return refusal(Refusal::Code::not_found, "there is no peer " + request.name());
  return make_body(*peer);
}

// A revoked node stops, and its etcd member with it.
bool quorum_needs(const Situation& situation, const std::string& name) {
  size_t rest = 0;
  size_t heard = 0;
  for (const v1::Member& member : situation.cluster.members()) {
    if (!votes(member) || member.name() == name) continue;
    ++rest;
    heard += situation.reports.contains(member.name()) ? 1 : 0;
  }
  const v1::Member* member = find_member(situation.cluster.members(), name);
  return member != nullptr && votes(*member) && situation.cluster.members_size() > 1 &&
         situation.reports.contains(name) && heard < majority_of(rest + 1);
}

// Whoever sees a new coordinator listed may count on it, so a seating that is under way gets a moment to finish.
Reply list_settled_peers(const Api& api, const v1::ListPeersRequest& /*request*/) {
  const auto deadline = std::chrono::steady_clock::now() + kSeatingPatience;
  for (Situation now = api.steward.situation(); api.leadership.kernel() && std::chrono::steady_clock::now() < deadline;
       now = api.steward.situation()) {
    if (!is_growing(now.cluster.members()) || std::cmp_less(now.reports.size(), now.cluster.members_size())) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return make_body(list_peers(api));
}

Reply remove_peer(const Api& api, const v1::RemovePeerRequest& request) {
  if (request.mode() == v1::RemovePeerRequest::REVOKE && quorum_needs(api.steward.situation(), request.name())) {
    v1::RemovePeerResponse objection;
    objection.set_detail(
        fmt::format("the cluster has no quorum without {}; first bring back or forget the voters that "
                    "are missing, or drain and remove it",
                    request.name()));
    return make_body(std::move(objection));
  }
  const Address peer = peer_address(request.name());
  auto decision = api.ask<v1::RemovePeerResponse>(peer, request, request.request_id());
  if (!decision && decision.error().code == Refusal::Code::not_found) {
    v1::RemovePeerResponse unknown;
    unknown.set_outcome(v1::RemovePeerResponse::NOT_FOUND);
    unknown.set_detail(decision.error().message);
    return make_body(std::move(unknown));
  }
  if (!decision || decision->outcome() != v1::RemovePeerResponse::FORGOTTEN) return replying_with(std::move(decision));
  return api.leadership.await({peer, make_body(v1::AwaitRemoval()), "", kRemovalPatience});
}

}  // namespace

v1::ListPeersResponse list_peers(const Api& api) {
  v1::ListPeersResponse list;
  list.set_stale(!api.is_fresh());
  const std::string leader = list.stale() ? "" : api.membership.name();
  const auto scheduler = entity::stored_state<v1::SchedulerState>(api.store, scheduler_address());
  std::map<std::string_view, const v1::Capacity*> capacities;
  for (int i = 0; scheduler && i < scheduler->peers_size(); ++i) {
    capacities[scheduler->peers(i).name()] = &scheduler->peers(i).status().capacity();
  }

  for (const auto& [name, state] : read_roster(api.store)) {
    const auto heartbeat = api.switchboard.heartbeat(name);
    v1::Peer& peer = *list.add_peers();
    peer.set_name(name);
    peer.set_role(state.role());
    peer.set_leader(peer.name() == leader);
    peer.set_connected(heartbeat && (list.stale() || state.session().open()));
    peer.set_drained(state.drained());
    peer.set_running(state.running());
    if (const auto known = capacities.find(name); known != capacities.end()) {
      peer.set_slots(known->second->slots());
      *peer.mutable_labels() = known->second->labels();
    }
    if (heartbeat) add_heard(*heartbeat, peer);
  }
  return list;
}

void add_peer_calls(const Api& api) {
  api.at_leader<v1::ListPeersRequest>(list_settled_peers, Desk::At::leader_or_here);
  api.at_leader<v1::DrainPeerRequest>(drain_peer);
  api.at_leader<v1::RemovePeerRequest>(remove_peer);
}

}  // namespace troupe::actors

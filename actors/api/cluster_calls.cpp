// The cluster's status, its leader and its settings.
#include <fmt/core.h>

#include <thread>

#include "actors/api/api.hpp"
#include "actors/cluster/cluster.hpp"
#include "actors/cluster/etcd_tender.hpp"
#include "formats/text.hpp"

namespace troupe::actors {
namespace {

using namespace std::chrono_literals;

constexpr auto kHandOverPatience = 5s;

v1::ClusterStatus::Coordinator describe_member(const v1::Member& member, const v1::Heartbeat* heartbeat) {
  v1::ClusterStatus::Coordinator shown;
  shown.set_name(member.name());
  shown.set_address(member.addresses().api());
  shown.set_seat(member.leaving() ? "leaving" : formats::fold_case(v1::Member::Seat_Name(member.seat())));
  shown.set_reachable(heartbeat != nullptr);
  if (heartbeat == nullptr) return shown;
  const v1::CoordinatorReport& report = heartbeat->coordinator();
  shown.set_applied(report.applied());
  shown.set_synced(report.synced());
  shown.set_missing_blobs(report.missing_blobs());
  shown.set_supported_format(report.supported_format());
  shown.set_version(heartbeat->version());
  shown.set_problem(report.problem());
  return shown;
}

void add_members(const Api& api, const Members& members, v1::ClusterStatus& status) {
  size_t heard_voters = 0;
  for (const v1::Member& member : members) {
    const auto heartbeat = api.switchboard.heartbeat(member.name());
    *status.add_coordinators() = describe_member(member, heartbeat.get());
    heard_voters += votes(member) && heartbeat ? 1 : 0;
  }
  const size_t voters = std::ranges::count_if(members, votes);
  status.set_tolerated_failures(heard_voters - std::min(heard_voters, majority_of(voters)));
  if (members.size() == 2) status.add_warnings("two coordinators do not survive the loss of either; add a third");
  if (!status.quorum() && heard_voters < majority_of(voters)) {
    status.add_warnings(
        fmt::format("{} of {} voters can be heard, and a quorum needs {}; bring them back or, if they "
                    "are gone for good, see `troupe revive`",
                    heard_voters, voters, majority_of(voters)));
  }
}

Reply get_cluster(const Api& api, const v1::GetClusterRequest& /*request*/) {
  const v1::ListPeersResponse peers = list_peers(api);
  const Situation situation = api.steward.situation();
  const journal::Replica::Status journal = api.replica.status();

  v1::ClusterStatus status;
  status.set_id(situation.cluster.id());
  status.set_incarnation(situation.cluster.incarnation());
  status.set_answered_by(api.membership.name());
  status.set_quorum(!peers.stale());
  if (status.quorum()) status.set_leader(status.answered_by());
  status.set_epoch(journal.epoch);
  const auto replicated =
      EtcdTender::is_external(api.etcd) ? v1::ClusterStatus::EXTERNAL_ETCD : v1::ClusterStatus::ETCD;
  status.set_journal(journal.shared ? replicated : v1::ClusterStatus::LOCAL);
  status.set_format(journal.format);
  status.set_protocol(kProtocol);
  status.set_paused(situation.cluster.paused());
  status.set_key_generation(situation.cluster.trusted_generation());
  status.set_last_backup_unix_ms(api.backups.last_scheduled_unix_ms());
  add_members(api, situation.cluster.members(), status);
  for (const v1::Peer& peer : peers.peers()) {
    if (peer.role() != v1::ROLE_WORKER) continue;
    status.set_workers(status.workers() + 1);
    status.set_connected_workers(status.connected_workers() + (peer.connected() ? 1 : 0));
  }
  if (std::string delay = api.steward.delay(); status.quorum() && !delay.empty()) status.add_warnings(std::move(delay));
  return make_body(std::move(status));
}

Reply journal_position(const Api& api) {
  if (!api.is_fresh()) return not_leading();
  v1::JournalPosition position;
  position.set_applied(api.replica.status().applied);
  return make_body(std::move(position));
}

Reply step_aside(const Api& api, const v1::StepAside& request) {
  if (request.successor() == api.membership.name()) {
    return journal_position(api);
  }
  const Situation situation = api.steward.situation();
  if (!can_lead(situation, request.successor())) {
    return refusal(Refusal::Code::refused, request.successor() + " is not a voter that is up to date");
  }
  api.step_aside(request.successor());
  return make_body(v1::Empty());
}

// The successor is chosen once, where the request came in, so that asking the next leader again moves nothing further.
Reply hand_over(const Api& api, const v1::HandOverRequest& request) {
  Situation situation = api.steward.situation();
  situation.leader = api.replica.status().leader;
  v1::StepAside order;
  order.set_successor(request.to().empty() ? choose_successor(situation) : request.to());
  if (order.successor().empty()) return refusal(Refusal::Code::refused, "no other voter is up to date");
  if (Reply asked = api.front.await(make_body(order)); !asked) return asked;

  for (const auto deadline = std::chrono::steady_clock::now() + kHandOverPatience;
       api.replica.status().leader != order.successor(); std::this_thread::sleep_for(10ms)) {
    if (std::chrono::steady_clock::now() > deadline) {
      return refusal(Refusal::Code::refused, order.successor() + " did not take over; see `troupe cluster status`");
    }
  }
  v1::HandOverResponse response;
  response.set_leader(order.successor());
  return make_body(std::move(response));
}

}  // namespace

void add_cluster_calls(const Api& api) {
  const auto to_cluster = [](const auto&) { return cluster_address(); };
  api.relay<v1::GetSettingsRequest>(to_cluster);
  api.relay<v1::UpdateSettingsRequest>(to_cluster);
  api.relay<v1::PauseClusterRequest>(to_cluster);
  api.at_leader<v1::GetClusterRequest>(get_cluster, Desk::At::leader_or_here);
  api.at_leader<v1::HandOverRequest>(hand_over, Desk::At::here);
  api.desk.add_blocking<v1::StepAside>(Desk::For::coordinators, Desk::At::leader,
                                       [&api](const auto& request, const auto&) { return step_aside(api, request); });
  api.desk.add_blocking<v1::ReadJournalPosition>(Desk::For::coordinators, Desk::At::leader,
                                                 [&api](const auto&, const auto&) { return journal_position(api); });
}

}  // namespace troupe::actors

#include "actors/cluster/steward.hpp"

#include <spdlog/spdlog.h>

#include "actors/cluster/cluster.hpp"
#include "actors/cluster/founding.hpp"

namespace troupe::actors {
namespace {

using namespace std::chrono_literals;
using entity::make_body;
using std::chrono::steady_clock;

constexpr auto kTrimInterval = 1s;
constexpr auto kCompactionInterval = 3s;

std::string describe_move(const Move& move) {
  const std::string& name = move.member.name();
  switch (move.kind) {
    case Move::Kind::move:
      return fmt::format("{} has moved to {}", name, move.member.addresses().api());
    case Move::Kind::seat:
      return name + " is a learner";
    case Move::Kind::promote:
      return name + " is a voter";
    case Move::Kind::unseat:
      return name + " has given up its seat";
    case Move::Kind::remove:
      return name + " is no longer a coordinator";
    case Move::Kind::trust:
      return "the earlier authorities are no longer trusted";
    default:
      return "";
  }
}

}  // namespace

Steward::Steward(Parts parts) : parts_(std::move(parts)), routine_("steward", [this] { return serve(); }) {}

Situation Steward::situation() const {
  Situation seen{entity::stored_state<v1::ClusterState>(parts_.store, cluster_address()).value_or(v1::ClusterState())};
  seen.leader = parts_.name;
  seen.newest_generation = keyring_in(parts_.store).authorities_size();
  for (const v1::Member& member : seen.cluster.members()) {
    const auto heartbeat = parts_.switchboard.heartbeat(member.name());
    if (heartbeat && heartbeat->has_coordinator() && heartbeat->incarnation() == seen.cluster.incarnation()) {
      seen.reports[member.name()] = heartbeat->coordinator();
    }
  }
  return seen;
}

std::string Steward::delay() const {
  const std::scoped_lock lock(mutex_);
  return delay_;
}

entity::Duration Steward::serve() {
  const journal::Replica::Status status = parts_.replica.status();
  Situation seen = situation();
  if (!parts_.leadership.kernel() || !seen.reports.contains(parts_.name)) return 1s;
  if (std::exchange(epoch_, status.epoch) != status.epoch) trim_bound_ = status.applied;
  seen.trim_bound = trim_bound_;

  const Move move = next_move(seen);
  Done done = std::unexpected(move.why);
  if (move.kind != Move::Kind::wait) {
    done = make(move, seen);
  } else if (!status.shared && seen.reports.size() > 1) {
    done = share(seen);
  }
  if (status.shared) keep_journal(seen);

  const std::scoped_lock lock(mutex_);
  delay_ = done ? "" : done.error();
  if (done) return 0s;
  return delay_.empty() ? entity::Duration(1s) : 100ms;
}

Steward::Done Steward::share(const Situation& situation) {
  const v1::CoordinatorReport& own = situation.reports.at(parts_.name);
  if (!parts_.external_etcd && own.etcd_id() == 0) {
    return std::unexpected("the journal moves to etcd once that has started");
  }
  if (auto fit = parts_.external_etcd ? parts_.etcd.check_fit() : Done(); !fit) return fit;
  Done shared = parts_.replica.share();
  if (shared) spdlog::info("the journal is now replicated");
  return shared;
}

// A failure here costs only space, and the next round makes up for it.
void Steward::keep_journal(const Situation& situation) {
  const Instant now = steady_clock::now();
  if (now < next_trim_) return;
  next_trim_ = now + kTrimInterval;

  const uint64_t point = trim_point(situation);
  if (point > trimmed_) {
    trim_bound_ = std::max(trim_bound_, point);
    if (parts_.etcd.trim(point)) trimmed_ = point;
  }
  unsigned format = UINT_MAX;
  for (const v1::Member& member : situation.cluster.members()) {
    const auto report = situation.reports.find(member.name());
    format = std::min(format, report == situation.reports.end() ? 0 : report->second.supported_format());
  }
  if (format > parts_.replica.status().format) std::ignore = parts_.replica.raise_format(format);

  if (parts_.external_etcd) return;
  std::ignore = parts_.etcd.attract_leadership();
  if (now < next_compaction_) return;
  next_compaction_ = now + kCompactionInterval;
  std::ignore = parts_.etcd.compact();
}

Steward::Done Steward::make(Move move, const Situation& situation) {
  if (move.kind == Move::Kind::step_aside) {
    parts_.step_aside(choose_successor(situation));
    return std::unexpected("the leader is stepping aside");
  }
  // A fresh read, so that a deposed leader changes nothing in etcd.
  const auto fresh =
      entity::reply_as<v1::ClusterState>(parts_.leadership.await({cluster_address(), make_body(v1::ReadCluster())}));
  if (!fresh) return std::unexpected(fresh.error().message);
  if (fresh->version() != situation.cluster.version()) return {};
  if (auto changed = parts_.external_etcd ? Done() : change_etcd(move, situation); !changed) return changed;

  v1::AmendCluster amendment;
  amendment.set_version(situation.cluster.version());
  *amendment.mutable_member() = move.member;
  if (move.kind == Move::Kind::remove) amendment.set_removed(move.member.name());
  if (move.kind == Move::Kind::trust) amendment.set_trusted_generation(situation.newest_generation);
  const entity::Reply amended = parts_.leadership.await({cluster_address(), make_body(std::move(amendment))});
  if (!amended) return std::unexpected(amended.error().message);
  if (const std::string news = describe_move(move); !news.empty()) spdlog::info("{}", news);
  return {};
}

Steward::Done Steward::change_etcd(Move& move, const Situation& situation) {
  const std::string& address = move.member.addresses().etcd_peer();
  switch (move.kind) {
    case Move::Kind::move:
      return parts_.etcd.move(move.member.etcd_id(), address);
    case Move::Kind::promote:
      return parts_.etcd.promote(move.member.etcd_id());
    case Move::Kind::unseat:
      return parts_.etcd.remove(find_member(situation.cluster.members(), move.member.name())->etcd_id());
    case Move::Kind::seat: {
      if (auto removed = remove_strangers(situation, address); !removed) return removed;
      const auto id = parts_.etcd.add_learner(address);
      if (!id) return std::unexpected(id.error());
      move.member.set_etcd_id(*id);
      return {};
    }
    default:
      return {};
  }
}

// A leader that fell between adding a learner and recording it has left one that blocks the next.
Steward::Done Steward::remove_strangers(const Situation& situation, const std::string& spared) {
  const auto seats = parts_.etcd.seats();
  if (!seats) return std::unexpected(seats.error());
  for (const etcd::Client::Seat& seat : *seats) {
    const bool known = std::ranges::count(situation.cluster.members(), seat.id, &v1::Member::etcd_id) > 0;
    if (seat.learner && !known && seat.peer_address != spared) return parts_.etcd.remove(seat.id);
  }
  return {};
}

}  // namespace troupe::actors

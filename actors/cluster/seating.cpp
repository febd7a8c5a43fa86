#include "actors/cluster/seating.hpp"

#include <fmt/core.h>

#include <functional>
#include <vector>

#include "actors/cluster/cluster.hpp"

namespace troupe::actors {
namespace {

using MoveKind = Move::Kind;

// One that restarts finds the entries that it lacks, if it is no further behind than this.
constexpr uint64_t kEntriesKeptForTheAbsent = 2000;

class Seating {
 public:
  explicit Seating(const Situation& situation) : situation_(situation), members_(situation.cluster.members()) {}

  Move next() const {
    std::string why;
    for (const auto decide : {&Seating::follow_addresses, &Seating::grow, &Seating::shrink, &Seating::roll_out}) {
      Move move = (this->*decide)();
      if (move.kind != MoveKind::wait) return move;
      if (why.empty()) why = move.why;
    }
    return {.why = why};
  }

 private:
  const v1::CoordinatorReport* report_of(const v1::Member& member) const {
    const auto found = situation_.reports.find(member.name());
    return found == situation_.reports.end() ? nullptr : &found->second;
  }
  const v1::CoordinatorReport& own_report() const { return situation_.reports.at(situation_.leader); }

  template <class Test>
  const v1::Member* first(Test test) const {
    const auto found = std::ranges::find_if(members_, test);
    return found == members_.end() ? nullptr : &*found;
  }

  // It holds the checkpoint, the keys and the blobs. A blob that the leader lacks too is lost for good.
  bool is_equipped(const v1::Member& member) const {
    const v1::CoordinatorReport* report = report_of(member);
    return report != nullptr && report->current() && report->key_generation() == situation_.newest_generation &&
           report->blobs_checked() && report->missing_blobs() <= own_report().missing_blobs();
  }

  // Without an etcd member of its own, a coordinator has none to wait for.
  bool runs_its_member(const v1::Member& member) const {
    const v1::CoordinatorReport* report = report_of(member);
    if (report == nullptr || report->setup().SerializeAsString() != member.setup().SerializeAsString()) return false;
    return report->addresses().etcd_peer().empty() || report->etcd_id() == member.etcd_id();
  }

  bool must_give_up_seat(const v1::Member& member) const {
    const v1::CoordinatorReport* report = report_of(member);
    if (member.seat() == v1::Member::JOINING) return false;
    return member.leaving() || member.readmitted() || (report != nullptr && report->lost_seating() == member.seating());
  }

  Move follow_addresses() const {
    for (v1::Member member : members_) {
      const v1::CoordinatorReport* report = report_of(member);
      if (report == nullptr) continue;
      if (votes(member) && member.etcd_id() == 0 && report->etcd_id() != 0) {
        member.set_etcd_id(report->etcd_id());
        return {MoveKind::record, member};
      }
      v1::Addresses addresses = member.addresses();
      addresses.MergeFrom(report->addresses());
      if (addresses.SerializeAsString() == member.addresses().SerializeAsString()) continue;
      const bool etcd_moved = member.etcd_id() != 0 && addresses.etcd_peer() != member.addresses().etcd_peer();
      // etcd cannot move a learner.
      if (etcd_moved && !votes(member)) return unseating(member);
      *member.mutable_addresses() = addresses;
      return {etcd_moved ? MoveKind::move : MoveKind::record, member};
    }
    return {};
  }

  // An even number of voters survives no more than one fewer, so a learner is promoted only to make the number odd, or
  // when the next is ready to follow.
  Move grow() const {
    if (!own_report().shared()) return {};
    const v1::Member* learner = first([](const v1::Member& member) { return member.seat() == v1::Member::LEARNER; });
    const v1::Member* next = first([this](const v1::Member& member) {
      return member.seat() == v1::Member::JOINING && !member.leaving() && is_equipped(member) &&
             report_of(member)->can_run_etcd();
    });
    if (learner == nullptr) return next != nullptr ? seating(*next) : Move();
    if (must_give_up_seat(*learner) || (next != nullptr && report_of(*learner) == nullptr)) return unseating(*learner);

    const auto staying =
        std::ranges::count_if(members_, [](const auto& member) { return votes(member) && !member.leaving(); });
    if (staying % 2 == 1 && next == nullptr) return {};
    if (!is_equipped(*learner) || !runs_its_member(*learner)) {
      return {.why = fmt::format("{} votes once it has caught up", learner->name())};
    }
    v1::Member promoted = *learner;
    promoted.set_seat(v1::Member::VOTER);
    return {MoveKind::promote, promoted};
  }

  Move shrink() const {
    const v1::Member* gone =
        first([](const auto& member) { return member.leaving() && member.seat() == v1::Member::JOINING; });
    if (gone != nullptr) return {MoveKind::remove, *gone};
    const v1::Member* leaver = first([this](const auto& member) { return votes(member) && must_give_up_seat(member); });
    if (leaver == nullptr) return {};

    size_t rest = 0;
    size_t able = 0;
    for (const v1::Member& member : members_) {
      if (!votes(member) || &member == leaver) continue;
      ++rest;
      const bool holds_all = is_equipped(member) && report_of(member)->synced() >= situation_.trim_bound;
      able += holds_all && runs_its_member(member) ? 1 : 0;
    }
    if (rest == 0 && leaver->readmitted()) {
      v1::Member kept = *leaver;
      kept.clear_readmitted();
      return {MoveKind::record, kept};
    }
    if (able < majority_of(rest)) {
      return {
          .why = fmt::format("{} leaves the quorum once a majority of the other voters is up to date", leaver->name())};
    }
    return leaver->name() == situation_.leader ? Move{MoveKind::step_aside} : unseating(*leaver);
  }

  // A new generation is trusted alone once all use it. Then etcd's members restart, one at a time.
  Move roll_out() const {
    const std::string wanted = wanted_setup(situation_.cluster).SerializeAsString();
    const auto seated = [](const v1::Member& member) { return member.seat() != v1::Member::JOINING; };
    const v1::Member* stale =
        first([&](const auto& member) { return seated(member) && member.setup().SerializeAsString() != wanted; });
    if (stale == nullptr && situation_.cluster.trusted_generation() == situation_.newest_generation) return {};

    const v1::Member* lagging = first([&](const v1::Member& member) {
      return seated(member) &&
             (!runs_its_member(member) || report_of(member)->key_generation() != situation_.newest_generation);
    });
    if (lagging != nullptr) return {.why = fmt::format("new keys or etcd settings wait for {}", lagging->name())};
    if (stale == nullptr) return {MoveKind::trust};
    v1::Member updated = *stale;
    *updated.mutable_setup() = wanted_setup(situation_.cluster);
    return {MoveKind::record, updated};
  }

  Move seating(v1::Member member) const {
    member.set_seat(v1::Member::LEARNER);
    member.set_seating(situation_.cluster.version() + 1);
    *member.mutable_setup() = wanted_setup(situation_.cluster);
    return {MoveKind::seat, member};
  }

  static Move unseating(v1::Member member) {
    member.set_seat(v1::Member::JOINING);
    member.clear_etcd_id();
    member.clear_setup();
    member.clear_readmitted();
    return {MoveKind::unseat, member};
  }

  const Situation& situation_;
  const Members& members_;
};

}  // namespace

Move next_move(const Situation& situation) { return Seating(situation).next(); }

uint64_t trim_point(const Situation& situation) {
  std::vector<uint64_t> voters;
  uint64_t slowest = UINT64_MAX;
  for (const v1::Member& member : situation.cluster.members()) {
    const auto report = situation.reports.find(member.name());
    const uint64_t synced = report == situation.reports.end() ? 0 : report->second.synced();
    if (votes(member)) voters.push_back(synced);
    slowest = std::min(slowest, synced);
  }
  std::ranges::sort(voters, std::greater());
  const uint64_t by_majority = voters.at(majority_of(voters.size()) - 1);
  return std::max(std::min(slowest, by_majority), by_majority - std::min(by_majority, kEntriesKeptForTheAbsent));
}

bool can_lead(const Situation& situation, const std::string& name) {
  const v1::Member* member = find_member(situation.cluster.members(), name);
  const auto report = situation.reports.find(name);
  return member != nullptr && votes(*member) && !member->leaving() && report != situation.reports.end() &&
         report->second.current();
}

std::string choose_successor(const Situation& situation) {
  std::pair<uint64_t, std::string> best;
  for (const auto& [name, report] : situation.reports) {
    if (name != situation.leader && can_lead(situation, name)) best = std::max(best, {report.applied(), name});
  }
  return best.second;
}

}  // namespace troupe::actors

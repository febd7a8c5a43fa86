#include "actors/scheduler/matching.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <list>
#include <vector>

namespace troupe::actors {
namespace {

using PeerSlots = v1::SchedulerState::Peer;

constexpr size_t kMaxPeersExplained = 5;

// While a peer's jobs are short, this many offers wait there, so that a slot that comes free is taken at once.
constexpr uint32_t kOffersAhead = 4;

// Up to `drained`, the peer could run the job some time.
enum class Fit { free, full, passed_over, away, drained, avoided, lacks_label, excluded, no_slots, refuses };

bool offers_label(const v1::Capacity& capacity, std::string_view label) {
  if (capacity.any_label()) return !label.starts_with("windows") && !label.starts_with("macos");
  const auto has = [&](std::string_view name) { return std::ranges::count(capacity.labels(), name) > 0; };
  if (has(label)) return true;
  return label.starts_with("ubuntu-") && has("linux") && (!label.ends_with("-arm") || has("arm64"));
}

// Judges peers for one demand.
class Judge {
 public:
  explicit Judge(const v1::Demand& demand) : demand_(demand) {
    for (const std::string& pattern : demand.exclusions()) exclusions_.emplace_back(pattern, RE2::Quiet);
  }

  Fit fit(const PeerSlots& peer) const {
    const v1::Capacity& capacity = peer.status().capacity();
    if (missing_label(capacity) != nullptr) return Fit::lacks_label;
    if (excluded_label(capacity) != nullptr) return Fit::excluded;
    if (capacity.slots() == 0) return Fit::no_slots;
    if (!capacity.refusal().empty()) return Fit::refuses;
    if (std::ranges::count(demand_.avoided(), peer.name()) > 0) return Fit::avoided;
    if (peer.status().drained()) return Fit::drained;
    if (peer.status().presence() != v1::PeerStatus::PRESENT) return Fit::away;
    if (peer.passed_over()) return Fit::passed_over;
    return peer.offers() < capacity.slots() ? Fit::free : Fit::full;
  }

  std::string describe(Fit verdict, const PeerSlots& peer) const {
    const v1::Capacity& capacity = peer.status().capacity();
    switch (verdict) {
      case Fit::free:
        return "is preparing an agent";
      case Fit::full:
        return fmt::format("has {0} of {0} slots in use", capacity.slots());
      case Fit::passed_over:
        return "is passed over for a while, as it did not take its last offer";
      case Fit::away:
        return "is not connected";
      case Fit::drained:
        return "is drained";
      case Fit::avoided:
        return "could not make an agent for it";
      case Fit::lacks_label:
        return fmt::format("lacks the label '{}'", *missing_label(capacity));
      case Fit::excluded:
        return fmt::format("has the excluded label '{}'", *excluded_label(capacity));
      case Fit::no_slots:
        return "has no slots (its capacity is 0)";
      case Fit::refuses:
        return "refuses process jobs: " + capacity.refusal();
    }
    return {};
  }

 private:
  const std::string* missing_label(const v1::Capacity& capacity) const {
    for (const std::string& label : demand_.labels()) {
      if (!offers_label(capacity, label)) return &label;
    }
    return nullptr;
  }

  const std::string* excluded_label(const v1::Capacity& capacity) const {
    for (const RE2& exclusion : exclusions_) {
      for (const std::string& label : capacity.labels()) {
        if (RE2::FullMatch(label, exclusion)) return &label;
      }
    }
    return nullptr;
  }

  const v1::Demand& demand_;
  std::list<RE2> exclusions_;
};

}  // namespace

uint32_t room_for_offers(const v1::SchedulerState::Peer& peer) {
  if (peer.status().presence() != v1::PeerStatus::PRESENT || peer.status().drained() || peer.passed_over()) return 0;
  const uint32_t limit = peer.status().capacity().slots() + (peer.brisk() ? kOffersAhead : 0);
  return limit - std::min(limit, peer.offers());
}

Match::Match(const v1::Demand& demand, const Peers& peers) : demand_(demand), peers_(peers) {
  const Judge judge(demand);
  std::pair<bool, uint32_t> best{false, 0};
  for (int i = 0; i < peers.size(); ++i) {
    const Fit verdict = judge.fit(peers[i]);
    if (verdict > Fit::drained) continue;
    servable_ = true;
    if (const std::pair merit{verdict == Fit::free, room_for_offers(peers[i])}; merit > best) {
      best = merit;
      free_peer_ = i;
    }
  }
  slot_is_free_ = best.first;
}

std::string Match::explain() const {
  if (peers_.empty()) return "no node has connected yet";

  // Only the peers that came closest are of interest.
  const Judge judge(demand_);
  const Fit worst_shown = slot_is_free_ ? Fit::free : servable_ ? Fit::drained : Fit::refuses;
  std::vector<std::string> verdicts;
  for (const PeerSlots& peer : peers_) {
    const Fit verdict = judge.fit(peer);
    if (verdict <= worst_shown) verdicts.push_back(peer.name() + ' ' + judge.describe(verdict, peer));
    if (verdicts.size() == kMaxPeersExplained) break;
  }
  if (slot_is_free_) return verdicts.front();
  if (servable_) return fmt::format("waiting for capacity: {}", fmt::join(verdicts, "; "));
  return fmt::format("no node can run a job with the labels [{}]: {}", fmt::join(demand_.labels(), ", "),
                     fmt::join(verdicts, "; "));
}

}  // namespace troupe::actors

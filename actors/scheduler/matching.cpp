#include "actors/scheduler/matching.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace troupe::actors {
namespace {

using PeerSlots = v1::SchedulerState::Peer;

constexpr size_t kMaxPeersExplained = 5;

// While a peer's jobs are short, this many offers wait there, so that a slot that comes free is taken at once.
constexpr uint32_t kOffersAhead = 4;

enum class Fit { free, full, lacks_label, no_slots, refuses };

bool offers_label(const v1::Capacity& capacity, std::string_view label) {
  if (capacity.any_label()) return !label.starts_with("windows") && !label.starts_with("macos");
  const auto has = [&](std::string_view name) { return std::ranges::count(capacity.labels(), name) > 0; };
  if (has(label)) return true;
  return label.starts_with("ubuntu-") && has("linux") && (!label.ends_with("-arm") || has("arm64"));
}

const std::string* missing_label(const v1::Labels& wanted, const PeerSlots& peer) {
  for (const std::string& label : wanted.labels()) {
    if (!offers_label(peer.capacity(), label)) return &label;
  }
  return nullptr;
}

Fit fit(const v1::Labels& wanted, const PeerSlots& peer) {
  if (missing_label(wanted, peer) != nullptr) return Fit::lacks_label;
  if (peer.capacity().slots() == 0) return Fit::no_slots;
  if (!peer.capacity().refusal().empty()) return Fit::refuses;
  return peer.offers() < peer.capacity().slots() ? Fit::free : Fit::full;
}

std::string describe_fit(Fit verdict, const v1::Labels& wanted, const PeerSlots& peer) {
  switch (verdict) {
    case Fit::free:
      return fmt::format("{} is preparing an agent", peer.name());
    case Fit::full:
      return fmt::format("{} has {} of {} slots in use", peer.name(), peer.capacity().slots(), peer.capacity().slots());
    case Fit::lacks_label:
      return fmt::format("{} lacks the label '{}'", peer.name(), *missing_label(wanted, peer));
    case Fit::no_slots:
      return fmt::format("{} has no slots (its capacity is 0)", peer.name());
    case Fit::refuses:
      return fmt::format("{} refuses process jobs: {}", peer.name(), peer.capacity().refusal());
  }
  return {};
}

}  // namespace

uint32_t room_for_offers(const v1::SchedulerState::Peer& peer) {
  const uint32_t limit = peer.capacity().slots() + (peer.brisk() ? kOffersAhead : 0);
  return limit - std::min(limit, peer.offers());
}

Match::Match(const v1::Labels& labels, const Peers& peers) : labels_(labels), peers_(peers) {
  std::pair<bool, uint32_t> best{false, 0};
  for (int i = 0; i < peers.size(); ++i) {
    const Fit verdict = fit(labels, peers[i]);
    if (verdict != Fit::free && verdict != Fit::full) continue;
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
  const Fit worst_shown = slot_is_free_ ? Fit::free : servable_ ? Fit::full : Fit::refuses;
  std::vector<std::string> verdicts;
  for (const PeerSlots& peer : peers_) {
    const Fit verdict = fit(labels_, peer);
    if (verdict <= worst_shown) verdicts.push_back(describe_fit(verdict, labels_, peer));
    if (verdicts.size() == kMaxPeersExplained) break;
  }
  if (slot_is_free_) return verdicts.front();
  if (servable_) return fmt::format("waiting for capacity: {}", fmt::join(verdicts, "; "));
  return fmt::format("no node can run a job with the labels [{}]: {}", fmt::join(labels_.labels(), ", "),
                     fmt::join(verdicts, "; "));
}

}  // namespace troupe::actors

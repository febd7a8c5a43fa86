#include "actors/scheduler/matching.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace troupe::actors {
namespace {

using PeerSlots = v1::SchedulerState::Peer;

constexpr size_t kMaxPeersExplained = 5;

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
      return fmt::format("{} has {} of {} slots in use", peer.name(), peer.offers(), peer.capacity().slots());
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

Match::Match(const v1::Labels& labels, const Peers& peers) : labels_(labels), peers_(peers) {
  uint32_t most_free = 0;
  for (int i = 0; i < peers.size(); ++i) {
    const Fit verdict = fit(labels, peers[i]);
    servable_ = servable_ || verdict == Fit::free || verdict == Fit::full;
    if (verdict == Fit::free && peers[i].capacity().slots() - peers[i].offers() > most_free) {
      most_free = peers[i].capacity().slots() - peers[i].offers();
      free_peer_ = i;
    }
  }
}

std::string Match::explain() const {
  if (peers_.empty()) return "no node has connected yet";

  // Only the peers that came closest are of interest.
  const Fit worst_shown = free_peer_ >= 0 ? Fit::free : servable_ ? Fit::full : Fit::refuses;
  std::vector<std::string> verdicts;
  for (const PeerSlots& peer : peers_) {
    const Fit verdict = fit(labels_, peer);
    if (verdict <= worst_shown) verdicts.push_back(describe_fit(verdict, labels_, peer));
    if (verdicts.size() == kMaxPeersExplained) break;
  }
  if (free_peer_ >= 0) return verdicts.front();
  if (servable_) return fmt::format("waiting for capacity: {}", fmt::join(verdicts, "; "));
  return fmt::format("no node can run a job with the labels [{}]: {}", fmt::join(labels_.labels(), ", "),
                     fmt::join(verdicts, "; "));
}

}  // namespace troupe::actors

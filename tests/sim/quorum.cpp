#include "tests/sim/quorum.hpp"

#include <algorithm>

namespace troupe::sim {

using journal::Replica;

Quorum::Quorum(const Parts& parts, uint64_t incarnation, const std::vector<std::string>& names)
    : incarnation(incarnation),
      effects(parts.effects),
      log(parts.world.random()),
      world_(parts.world),
      witness_(parts.witness) {
  for (const std::string& name : names) members.emplace_back(world_, *this, name, parts.kinds);
}

void Quorum::tend() {
  if (members.size() == 1) return;
  for (Coordinator& member : members) {
    if (!member.runs()) continue;
    const Replica::Status status = member.replica->status();
    if (status.standing == Replica::Standing::leading && !status.shared) std::ignore = member.replica->share();
    if (status.standing == Replica::Standing::behind) fetch_checkpoint(member);
  }
  trim();
}

void Quorum::fetch_checkpoint(Coordinator& member) {
  const Coordinator& source = members[world_.pick(members.size())];
  if (!source.runs() || &source == &member) return;
  if (const Replica::Status status = source.replica->status(); !status.shared || status.applied < trimmed_) return;
  member.store.replace_with(source.store);
  member.replica->reload();
  ++checkpoints;
}

void Quorum::trim() {
  std::vector<uint64_t> synced;
  synced.reserve(members.size());
  for (const Coordinator& member : members) synced.push_back(member.runs() ? member.replica->status().synced : 0);
  std::ranges::sort(synced, std::greater());
  trimmed_ = std::max(trimmed_, synced[members.size() / 2]);
  log.trim(trimmed_);
}

Coordinator* Quorum::leader() {
  const auto found =
      std::ranges::find_if(members, [&](const auto& one) { return one.leads() && one.epoch() == epoch_; });
  return found == members.end() ? nullptr : &*found;
}

bool Quorum::in_step() const {
  return std::ranges::all_of(members, [&](const Coordinator& member) {
    return member.runs() && member.replica->status().current && member.store.digest() == members[0].store.digest();
  });
}

// A power cut may take back a lone coordinator's epoch, if nothing was committed in it.
void Quorum::term_began(const Coordinator& leader) {
  epoch_ = leader.replica->status().shared ? std::max(epoch_, leader.epoch()) : leader.epoch();
  if (!replaced && leader.epoch() == epoch_) witness_.term_began(leader.store);
}

void Quorum::compare(const Coordinator& member, uint64_t applied) {
  const size_t digest = member.store.digest();
  require(digests_.try_emplace(applied, digest).first->second == digest, "replicas disagree", member.name);
}

}  // namespace troupe::sim

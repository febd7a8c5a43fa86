#include "tests/sim/cluster.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "actors/cluster/founding.hpp"
#include "actors/kinds.hpp"
#include "actors/run/plan.hpp"
#include "proto/job.pb.h"
#include "storage/temporary_directory.hpp"

namespace troupe::sim {
namespace {

constexpr Duration kTurnTime = 20us;

actors::Founder founder_named(const std::string& name) { return {.name = name, .instance_key = instance_key(name)}; }

entity::EffectResult<v1::LogLocation> salvage_log(const v1::SalvageLog& request, const entity::EffectCall& /*call*/) {
  v1::LogLocation log;
  log.set_blob(request.blob());
  return log;
}

// Real keys are random, so a seed would not replay.
entity::EffectResult<v1::KeyringChanged> keep_keyring(const v1::ChangeKeyring& request,
                                                      const entity::EffectCall& /*call*/) {
  v1::KeyringChanged changed;
  changed.set_ticket(request.ticket());
  *changed.mutable_keyring() = request.keyring();
  return changed;
}

}  // namespace

Cluster::Cluster(Setup given) : setup(std::move(given)), world(setup.seed), network(world) {
  spdlog::set_level(spdlog::level::off);
  actors::add_run_effects(effects_, [](const std::string& name) { return blobs().path(name); });
  effects_.add<v1::SalvageLog>(salvage_log);
  effects_.add<v1::ChangeKeyring>(keep_keyring);

  const Kinds kinds = tampered(actors::worker_kinds());
  for (size_t number = 1; number <= setup.workers; ++number) {
    nodes_.push_back(&workers.emplace_back(world, witness, "w" + std::to_string(number), setup.slots, kinds));
  }
  actors::found_cluster(add_quorum("c1").store, "simulated", founder_named("c1"), setup.settings).value();
  for (Node* node : nodes_) node->start();
  tend();
}

storage::BlobStore& Cluster::blobs() {
  static const storage::TemporaryDirectory directory("troupe-sim-");
  static storage::BlobStore store(directory.path());
  return store;
}

Kinds Cluster::tampered(std::vector<entity::Kind> kinds) const {
  if (setup.tamper) std::ranges::for_each(kinds, setup.tamper);
  return [kinds = std::move(kinds)] { return kinds; };
}

Coordinator& Cluster::add_quorum(const std::string& founder) {
  std::vector<std::string> names{founder};
  for (size_t number = 1; number <= setup.coordinators; ++number) {
    if (std::string name = "c" + std::to_string(number); name != founder) names.push_back(std::move(name));
  }
  const Quorum::Parts parts{world, witness, effects_, tampered(actors::coordinator_kinds())};
  for (Coordinator& member : quorums_.emplace_back(parts, quorums_.size() + 1, names).members) {
    nodes_.push_back(&member);
    for (Worker& each : workers) network.connect(each, member);
  }
  return quorum().members.front();
}

void Cluster::reincarnate(const std::string& founder, const MemoryStore& store) {
  quorum().replaced = true;
  MemoryStore& copy = add_quorum(founder).store;
  copy.replace_with(store);
  witness.reincarnated(copy, quorum().incarnation);
  actors::reincarnate_cluster(copy, founder_named(founder), quorum().incarnation).value();
  for (Coordinator& member : quorum().members) member.start();
}

void Cluster::tend() {
  network.tend();
  quorum().tend();
  world.after(Network::kReconnectInterval, [this] { tend(); });
}

void Cluster::step(Duration limit) {
  const size_t choices = nodes_.size() + 1;
  const size_t first = world.pick(choices);
  for (size_t i = first; i < first + choices; ++i) {
    const size_t choice = i < choices ? i : i - choices;
    const bool is_event = choice == nodes_.size();
    const Duration due = is_event ? world.next_event() : nodes_[choice]->next_due();
    if (due <= world.now) return is_event ? world.fire_next_event() : work(*nodes_[choice]);
    limit = std::min(limit, due);
  }
  world.now = limit;
}

void Cluster::work(Node& node) {
  const bool busy = node.stage.next_due() <= world.now;
  if (busy && world.chance(faults.crash)) return node.restart();
  node.work(busy && world.chance(faults.failed_commit));
  if (!busy) return;
  network.collect(node);
  world.now += kTurnTime;
  if (after_turn) after_turn();
}

void Cluster::run_for(Duration duration) {
  const Duration end = world.now + duration;
  while (world.now < end) step(end);
}

void Cluster::run_until(const std::function<bool()>& done, Duration limit, std::string_view what) {
  for (const Duration end = world.now + limit; !done(); step(end)) require(world.now < end, "waited in vain", what);
}

Coordinator& Cluster::leader() {
  run_until([this] { return quorum().leader() != nullptr; }, 1min, "a leader");
  return *quorum().leader();
}

}  // namespace troupe::sim

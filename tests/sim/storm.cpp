#include "tests/sim/storm.hpp"

namespace troupe::sim {
namespace {

constexpr double kStrikeChancePerTurn = 0.005;
constexpr uint64_t kMaxIncarnations = 3;

}  // namespace

Storm::Storm(Simulation& cluster, Force force, Duration length)
    : cluster_(cluster), world_(cluster.world), longest_lull_(world_.one_of<Duration>({700ms, 2s, 4s})) {
  std::vector<Fault> kinds{&Storm::crash_coordinator,
                           &Storm::crash_all_coordinators,
                           &Storm::crash_worker,
                           &Storm::pause_coordinator,
                           &Storm::hand_over,
                           &Storm::cut_off_from_log,
                           &Storm::cut_off_worker,
                           &Storm::cut_off_worker,
                           &Storm::drain,
                           &Storm::pause_cluster};
  if (force == Force::harmful) {
    kinds.insert(kinds.end(),
                 {&Storm::wipe_worker, &Storm::roll_back_worker, &Storm::crash_keeper, &Storm::fail_spawns,
                  &Storm::hang_spawns, &Storm::cancel_run, &Storm::remove_worker, &Storm::revive, &Storm::restore});
  }
  faults_.push_back(&Storm::read);
  for (const Fault kind : kinds) {
    if (world_.chance(0.5)) faults_.push_back(kind);
  }

  if (world_.chance(0.7)) cluster_.network.faults = {.lost = 0.1, .repeated = 0.1, .late = 0.2};
  if (world_.chance(0.7)) cluster_.faults = {.crash = 0.001, .failed_commit = 0.003, .lost_reply = 0.1};
  if (world_.chance(0.7)) {
    cluster_.quorum().log.faults = {.lose_request = 0.05, .lose_reply = 0.05, .apply_late = 0.05, .read_stale = 0.2};
  }
  cluster_.after_turn = [this] {
    if (world_.chance(kStrikeChancePerTurn)) strike();
  };
  strike_now_and_then();
  world_.after(length, [this] { die_down(); });
}

void Storm::strike() {
  if (raging_) (this->*faults_[world_.pick(faults_.size())])();
}

void Storm::strike_now_and_then() {
  world_.after(world_.up_to(longest_lull_), [this] {
    strike();
    if (raging_) strike_now_and_then();
  });
}

void Storm::die_down() {
  if (!std::exchange(raging_, false)) return;
  cluster_.after_turn = nullptr;
  cluster_.faults = {};
  cluster_.network.faults = {};
  cluster_.quorum().log.faults = {};
  cluster_.quorum().log.deliver_late();
  for (const auto& [number, repair] : std::exchange(repairs_, {})) repair();
}

// Requests may have overtaken one another, or been lost with an incarnation.
void Storm::heal() {
  die_down();
  cluster_.run_for(1s);
  cluster_.gather();
  for (const Worker& worker : cluster_.workers) cluster_.drain(worker.name, false);
  cluster_.pause(false);
}

void Storm::repair_later(std::function<void()> repair) {
  repairs_[++last_repair_] = std::move(repair);
  world_.after(world_.up_to(world_.one_of<Duration>({100ms, 2s, 2s, 15s})), [this, number = last_repair_] {
    if (const auto due = repairs_.extract(number)) due.mapped()();
  });
}

Coordinator& Storm::some_coordinator() {
  Quorum& quorum = cluster_.quorum();
  Coordinator* leader = quorum.leader();
  return leader != nullptr && world_.chance(0.5) ? *leader : quorum.members[world_.pick(quorum.members.size())];
}

Worker& Storm::some_worker() { return cluster_.workers[world_.pick(cluster_.workers.size())]; }

void Storm::crash(Node& node) {
  node.crash();
  repair_later([&node] { node.start(); });
}

void Storm::crash_all_coordinators() {
  for (Coordinator& member : cluster_.quorum().members) crash(member);
}

// Once it resumes, it is asked before it can have noticed anything.
void Storm::pause_coordinator() {
  Coordinator& member = some_coordinator();
  member.paused = true;
  repair_later([&member] {
    member.paused = false;
    if (member.leads()) member.ask({actors::catalog_address(), entity::make_body(v1::ListRunsRequest())}, [](auto) {});
  });
}

void Storm::hand_over() {
  Coordinator& member = some_coordinator();
  if (member.runs()) member.replica->hand_over(world_.chance(0.5) ? "" : some_coordinator().name);
}

void Storm::cut_off_from_log() {
  using enum MemoryLog::Client::Partition;
  Coordinator& member = some_coordinator();
  member.log.partition = world_.one_of({requests, replies});
  repair_later([&member] { member.log.partition = none; });
}

void Storm::cut_off_worker() {
  using enum Network::Cut;
  const Worker& worker = some_worker();
  const Coordinator* from = world_.chance(0.3) ? &some_coordinator() : nullptr;
  cluster_.network.cut(worker, world_.one_of({up, down, both}), from);
  repair_later([this, &worker, from] { cluster_.network.cut(worker, none, from); });
}

void Storm::drain() {
  const entity::Address peer = actors::peer_address(some_worker().name);
  v1::DrainPeerRequest request;
  request.set_drained(true);
  cluster_.tell(peer, request);
  repair_later([this, peer] { cluster_.tell(peer, v1::DrainPeerRequest()); });
}

void Storm::pause_cluster() {
  v1::PauseClusterRequest request;
  request.set_paused(true);
  cluster_.tell(actors::cluster_address(), request);
  repair_later([this] { cluster_.tell(actors::cluster_address(), v1::PauseClusterRequest()); });
}

void Storm::read() {
  const uint64_t incarnation = cluster_.quorum().incarnation;
  const size_t acknowledged = cluster_.witness.runs().size();
  v1::ListRunsRequest request;
  request.set_page_size(1000);
  cluster_.tell(actors::catalog_address(), request, [=, this](const entity::Reply& reply) {
    const size_t listed = entity::reply_as<v1::ListRunsResponse>(reply).value().runs_size();
    require(listed >= acknowledged || incarnation != cluster_.quorum().incarnation, "a read lacks an acknowledged run");
  });
}

void Storm::wipe_worker() { some_worker().replace_store({}); }

void Storm::roll_back_worker() {
  Worker& worker = some_worker();
  repair_later([&worker, copy = worker.journal] { worker.replace_store(copy); });
}

void Storm::crash_keeper() {
  Worker& worker = some_worker();
  worker.keeper.crash();
  if (world_.chance(0.5)) crash(worker);
}

void Storm::fail_spawns() {
  FakeKeeper& keeper = some_worker().keeper;
  keeper.failing_opens = 1 + world_.pick(7);
  repair_later([&keeper] { keeper.failing_opens = 0; });
}

void Storm::hang_spawns() {
  FakeKeeper& keeper = some_worker().keeper;
  keeper.hang(FakeKeeper::Hang::spawns);
  repair_later([&keeper] { keeper.hang(FakeKeeper::Hang::nothing); });
}

void Storm::cancel_run() {
  const auto& runs = cluster_.witness.runs();
  if (runs.empty()) return;
  v1::CancelRunRequest request;
  request.set_force(world_.chance(0.3));
  cluster_.tell(actors::run_address(std::next(runs.begin(), world_.pick(runs.size()))->first), request);
}

void Storm::remove_worker() {
  using Removal = v1::RemovePeerRequest;
  const std::string& name = some_worker().name;
  Removal request;
  request.set_mode(world_.one_of({Removal::FORGET, Removal::RETIRE, Removal::REVOKE}));
  cluster_.tell(actors::peer_address(name), request);
  repair_later([this, name] { cluster_.join(name); });
}

void Storm::revive() {
  const Coordinator& survivor = some_coordinator();
  if (!survivor.store.contents().empty()) reincarnate(survivor.name, survivor.store);
}

void Storm::restore() {
  const Coordinator& source = some_coordinator();
  if (source.store.contents().empty()) return;
  repair_later([this, name = source.name, backup = source.store] { reincarnate(name, backup); });
}

// The former coordinators are not always dead at once.
void Storm::reincarnate(const std::string& founder, const MemoryStore& store) {
  Quorum& former = cluster_.quorum();
  if (former.incarnation == kMaxIncarnations) return;
  cluster_.reincarnate(founder, store);
  cluster_.quorum().log.faults = former.log.faults;

  const auto end_former = [&former] {
    for (Coordinator& member : former.members) member.crash();
  };
  world_.chance(0.5) ? end_former() : world_.after(world_.up_to(5s), end_former);
  world_.after(world_.up_to(3s), [this] { cluster_.tell(actors::cluster_address(), v1::PauseClusterRequest()); });
}

}  // namespace troupe::sim

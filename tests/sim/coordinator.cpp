#include "tests/sim/coordinator.hpp"

#include "actors/peer/roster.hpp"
#include "proto/cluster.pb.h"
#include "storage/data_directory.hpp"
#include "tests/sim/quorum.hpp"

namespace troupe::sim {

using entity::make_body;
using journal::Replica;

Coordinator::Coordinator(World& world, Quorum& quorum, std::string name, Kinds kinds)
    : Node(world, std::move(name), std::move(kinds)), quorum(quorum), log(quorum.log) {}

void Coordinator::start() {
  if (replica) return;
  replica = std::make_unique<Replica>(
      Replica::Parts{name, store, [this] { return world_.now; }, world_.random(), storage::kFormatVersion});
  replica->attach(log);
  replica_due_ = world_.now;
}

void Coordinator::crash() {
  end_term();
  replica.reset();
  connections_.clear();
  paused = false;
  if (world_.chance(0.5)) store.cut_power(world_.pick(store.unsynced() + 1));
}

void Coordinator::work(bool disk_fails) {
  if (replica_due_ <= world_.now && (stage.next_due() > world_.now || world_.chance(0.5))) return advance_replica();

  store.full = disk_fails;
  const bool halted = !stage.work();
  store.full = false;
  if (halted) return disk_fails ? restart() : end_term();
  for (; !stage.effects.empty(); stage.effects.pop_front()) {
    stage.kernel().finish_effect(stage.effects.front(), quorum.effects.perform(stage.effects.front()));
  }
}

void Coordinator::advance_replica() {
  replica_due_ = world_.now + replica->advance(true);
  const Replica::Status status = replica->status();
  if (status.shared) quorum.compare(*this, status.applied);
  if (status.standing != Replica::Standing::leading) return end_term();
  if (leads()) return;

  epoch_ = status.epoch;
  quorum.term_began(*this);
  term_ = replica->journal();
  stage.open(*term_);
  tell_peers(true);
  for (const auto& [node, connection] : connections_) tell_peer(node, false);
}

void Coordinator::end_term() {
  if (leads()) stage.close();
  term_.reset();
}

void Coordinator::ask(entity::Kernel::Request request, entity::Respond respond) {
  const bool deposed = epoch_ < quorum.epoch();
  stage.kernel().ask(std::move(request), [this, deposed, respond = std::move(respond)](entity::Reply reply) {
    const bool answered = reply || reply.error().code != entity::Refusal::Code::unavailable;
    require(!deposed || !answered, "a deposed leader answered", name);
    respond(std::move(reply));
  });
}

bool Coordinator::admits(const std::string& node) const {
  const auto credential = entity::stored_state<v1::CredentialState>(store, actors::credential_address(node));
  return credential && !credential->revoked();
}

uint64_t Coordinator::connection(const std::string& node) const {
  const auto found = connections_.find(node);
  return found == connections_.end() ? 0 : found->second;
}

void Coordinator::set_connection(const std::string& node, uint64_t connection) {
  connections_[node] = connection;
  if (leads()) tell_peer(node, false);
}

void Coordinator::receive(const std::string& node, const entity::Body& frame) {
  if (leads()) stage.kernel().post(actors::peer_address(node), frame);
}

void Coordinator::tell_peers(bool new_leader) {
  for (const auto& [node, state] : actors::read_roster(store)) {
    if (new_leader || connection(node) != state.connection()) tell_peer(node, new_leader);
  }
}

void Coordinator::tell_peer(const std::string& node, bool new_leader) {
  v1::LinkChanged changed;
  changed.set_connection(connection(node));
  changed.set_new_leader(new_leader);
  stage.kernel().post(actors::peer_address(node), make_body(std::move(changed)));
}

}  // namespace troupe::sim

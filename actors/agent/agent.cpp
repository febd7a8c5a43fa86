// An agent holds one slot and one sandbox, runs at most one attempt in it, and is destroyed.
#include "actors/addresses.hpp"
#include "actors/kinds.hpp"
#include "proto/worker.pb.h"

namespace troupe::actors {
namespace {

const entity::Repeatable kRemovalPolicy{.attempts = 100};

class Agent : public Entity<v1::AgentState> {
 public:
  void on(const v1::Offer& offer, Turn& turn) {
    state_.set_offer(offer.offer());
    v1::OpenSandbox open;
    open.set_name(sandbox_name(offer.offer()));
    // A node that starts removes the sandboxes that have no agent.
    turn.request(std::move(open),
                 entity::Repeatable{.attempts = offer.spawn_attempts(),
                                    .first_backoff = std::chrono::milliseconds(offer.spawn_backoff_ms()),
                                    .eager = true});
  }

  void on(const v1::EffectRetrying& retrying, Turn& turn) {
    if (state_.phase() != v1::AgentState::SPAWNING) return;
    v1::SpawnFailed failed;
    failed.set_offer(state_.offer());
    failed.set_error(retrying.error());
    turn.send(link_address(), std::move(failed));
  }

  void on(const v1::Sandbox& sandbox, Turn& turn) {
    if (state_.phase() != v1::AgentState::SPAWNING) return;
    if (state_.withdrawn()) return retire("", turn);
    state_.set_phase(v1::AgentState::READY);
    *state_.mutable_sandbox() = sandbox;

    v1::AgentReady ready;
    ready.set_offer(state_.offer());
    turn.send(link_address(), std::move(ready));
  }

  // A sandbox that is still being opened is removed afterwards.
  void on(const v1::WithdrawOffer& /*withdraw*/, Turn& turn) {
    state_.set_withdrawn(true);
    if (state_.phase() == v1::AgentState::READY) retire("", turn);
  }

  void on(const v1::StartAttempt& start, Turn& turn) {
    if (state_.phase() != v1::AgentState::READY) return;
    state_.set_phase(v1::AgentState::BUSY);

    v1::CreateAttempt create;
    create.set_offer(state_.offer());
    *create.mutable_sandbox() = state_.sandbox();
    *create.mutable_assignment() = start.assignment();
    create.set_cancelled(start.cancelled());
    turn.send(attempt_address(state_.offer()), std::move(create));
  }

  void on(const v1::CancelAttempt& cancel, Turn& turn) { turn.send(attempt_address(state_.offer()), cancel); }

  void on(const v1::AttemptOver& /*over*/, Turn& turn) { retire("", turn); }

  // The sandbox is removed.
  void on(const v1::Done& /*done*/, Turn& turn) { turn.erase(); }

  void on(const v1::EffectFailed& failed, Turn& turn) {
    if (state_.phase() == v1::AgentState::RETIRED) return turn.erase();
    retire(failed.error(), turn);
  }

  void on(const v1::MessageDropped& dropped, Turn& turn) {
    if (state_.phase() == v1::AgentState::RETIRED) return turn.erase();
    retire(dropped_reason(dropped), turn);
  }

 private:
  // The slot is free at once: removing the files holds nobody up.
  void retire(const std::string& spawn_error, Turn& turn) {
    if (state_.phase() == v1::AgentState::RETIRED) return;
    state_.set_phase(v1::AgentState::RETIRED);

    v1::AgentReleased released;
    released.set_offer(state_.offer());
    released.set_spawn_error(spawn_error);
    turn.send(scaler_address(), std::move(released));

    v1::RemoveSandbox remove;
    remove.set_name(sandbox_name(state_.offer()));
    turn.request(std::move(remove), kRemovalPolicy);
  }
};

}  // namespace

Kind agent_kind() {
  return Declare<Agent>("agent")
      .created_by<v1::Offer>()
      .handles<v1::Sandbox, v1::WithdrawOffer, v1::StartAttempt, v1::CancelAttempt, v1::AttemptOver, v1::Done,
               v1::EffectRetrying, v1::EffectFailed, v1::MessageDropped>();
}

}  // namespace troupe::actors

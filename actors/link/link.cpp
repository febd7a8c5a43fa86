// The worker's end of its link to the coordinators.
#include "actors/addresses.hpp"
#include "actors/link/link_end.hpp"

namespace troupe::actors {
namespace {

constexpr Table<v1::StartAttempt> kHeldStarts{"held"};

class Link : public Entity<v1::LinkState> {
 public:
  // The store may have been rolled back, so nothing more is heard or sent until the peer has seen its counters.
  void on(const v1::StartLink& start, Turn& turn) {
    if (state_.store().empty()) state_.set_store(start.store());
    if (session().open()) end(turn).begin_round(session().round() + 1);
  }

  void on(const v1::Capacity& capacity, Turn& turn) { end(turn).send(&v1::Parcel::mutable_capacity, capacity); }
  void on(const v1::Inventory& held, Turn& turn) { end(turn).send(&v1::Parcel::mutable_inventory, held); }
  void on(const v1::AgentReady& ready, Turn& turn) { end(turn).send(&v1::Parcel::mutable_ready, ready); }
  void on(const v1::SpawnFailed& failed, Turn& turn) { end(turn).send(&v1::Parcel::mutable_spawn_failed, failed); }
  void on(const v1::AgentReleased& released, Turn& turn) { end(turn).send(&v1::Parcel::mutable_released, released); }
  void on(const v1::StepEnded& ended, Turn& turn) { end(turn).send(&v1::Parcel::mutable_step_ended, ended); }
  void on(const v1::AttemptEnded& ended, Turn& turn) { end(turn).send(&v1::Parcel::mutable_attempt_ended, ended); }

  // Rounds only grow, so a deposed leader and an earlier incarnation are not heard.
  void on(const v1::Frame& frame, Turn& turn) {
    if (frame.greeting() && frame.round() > session().round()) end(turn).begin_round(frame.round());
    if (frame.round() != session().round()) return;
    if (frame.greeting()) return say_hello(turn);

    if (!session().open() && !enter(frame, turn)) return;
    state_.set_backlog_end(std::max(state_.backlog_end(), frame.sent()));
    uint64_t number = session().received();
    for (const v1::Parcel* parcel : end(turn).receive(frame)) receive(*parcel, ++number < state_.backlog_end(), turn);
    if (state_.held_starts() > 0) turn.send(turn.self(), v1::ReleaseStarts());
  }

  void on(const v1::LinkTick& /*tick*/, Turn& turn) {
    end(turn).tick();
    say_hello(turn);
  }

  // One for each turn, as a start may be large.
  void on(const v1::ReleaseStarts& release, Turn& turn) {
    if (state_.held_starts() == 0 || session().received() < state_.backlog_end()) return;
    const auto held = turn.scan(kHeldStarts, "", "", 1).at(0);
    turn.remove(kHeldStarts, held.key);
    state_.set_held_starts(state_.held_starts() - 1);
    start(held.value, turn);
    if (state_.held_starts() > 0) turn.send(turn.self(), release);
  }

  // Any other message's sender is told too, and fails its own operation.
  void on(const v1::MessageDropped& dropped, Turn& turn) {
    if (dropped_as<v1::LinkTick>(dropped)) on(v1::LinkTick(), turn);
    if (dropped_as<v1::ReleaseStarts>(dropped)) on(v1::ReleaseStarts(), turn);
  }

 private:
  const v1::Session& session() const { return state_.session(); }
  LinkEnd end(Turn& turn) { return {*state_.mutable_session(), turn}; }

  void say_hello(Turn& turn) {
    if (session().open() || session().round() == 0) return;
    v1::Frame frame;
    frame.mutable_hello()->set_store(state_.store());
    frame.mutable_hello()->set_acknowledged(session().acknowledged());
    end(turn).transmit_handshake(std::move(frame));
  }

  // What this end has yet to deliver outlives a session: the peer ignores reports of attempts that it has given up.
  bool enter(const v1::Frame& frame, Turn& turn) {
    if (frame.session() != session().id()) {
      if (frame.parcels().empty() || !frame.parcels(0).has_begin()) return false;
      state_.mutable_session()->set_id(frame.session());
      state_.mutable_session()->set_received(frame.first() - 1);
      for (const auto& held : turn.scan(kHeldStarts, "", "", SIZE_MAX)) turn.remove(kHeldStarts, held.key);
      state_.clear_held_starts();
      state_.clear_backlog_end();
    }
    end(turn).open();
    return true;
  }

  // A withdrawal goes through the scaler, so that it cannot overtake its offer.
  void receive(const v1::Parcel& parcel, bool more_follow, Turn& turn) {
    if (parcel.has_begin()) turn.send(scaler_address(), parcel.begin());
    if (parcel.has_offer()) turn.send(scaler_address(), parcel.offer());
    if (parcel.has_withdraw()) turn.send(scaler_address(), parcel.withdraw());
    if (parcel.has_start()) more_follow ? hold(parcel.start(), turn) : start(parcel.start(), turn);
    if (parcel.has_cancel()) cancel(parcel.cancel(), turn);
  }

  static void start(const v1::StartAttempt& order, Turn& turn) { turn.send(agent_address(order.offer()), order); }

  // No start runs until the backlog is applied: its cancel may be in there.
  void hold(const v1::StartAttempt& order, Turn& turn) {
    turn.put(kHeldStarts, ordered(order.offer()), order);
    state_.set_held_starts(state_.held_starts() + 1);
  }

  void cancel(const v1::CancelAttempt& request, Turn& turn) const {
    auto held = state_.held_starts() == 0 ? std::nullopt : turn.find(kHeldStarts, ordered(request.offer()));
    if (!held) return turn.send(agent_address(request.offer()), request);
    held->set_cancelled(true);
    held->mutable_assignment()->clear_body();
    turn.put(kHeldStarts, ordered(request.offer()), *held);
  }
};

}  // namespace

Kind link_kind() {
  return Declare<Link>("link")
      .created_by<v1::StartLink>()
      .handles<v1::Frame, v1::LinkTick, v1::ReleaseStarts, v1::MessageDropped, v1::Capacity, v1::Inventory,
               v1::AgentReady, v1::SpawnFailed, v1::AgentReleased, v1::StepEnded, v1::AttemptEnded>();
}

}  // namespace troupe::actors

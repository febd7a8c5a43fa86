// The `process` scaler counts this machine's slots and makes an agent for each offer that it takes.
#include <algorithm>
#include <utility>

#include "actors/addresses.hpp"
#include "actors/kinds.hpp"
#include "proto/worker.pb.h"

namespace troupe::actors {
namespace {

constexpr auto kOfferPatience = std::chrono::milliseconds(500);

class Scaler : public Entity<v1::ScalerState> {
 public:
  // From the node, each time it starts or reloads its config.
  void on(const v1::Capacity& capacity, Turn& turn) {
    *state_.mutable_capacity() = capacity;
    turn.send(link_address(), capacity);
    admit(turn);
  }

  // No agent of an earlier session starts, and only the attempts that the coordinator kept go on.
  void on(const v1::BeginSession& begin, Turn& turn) {
    state_.clear_waiting();
    v1::Inventory inventory;
    inventory.set_session(begin.session());
    *inventory.mutable_capacity() = state_.capacity();
    for (const uint64_t offer : state_.agents()) {
      const bool kept = std::ranges::count(begin.kept(), offer) > 0;
      if (kept) inventory.add_offers(offer);
      dismiss(offer, !kept, turn);
    }
    turn.send(link_address(), std::move(inventory));
  }

  // An offer may come just ahead of its slot, which spares the slot a round trip to the coordinator.
  void on(const v1::Offer& offer, Turn& turn) {
    *state_.add_waiting() = offer;
    admit(turn);
    if (state_.overdue_to() == 0) review_later(turn);
  }

  void on(const v1::ReviewOffers& /*review*/, Turn& turn) {
    while (!state_.waiting().empty() && state_.waiting(0).offer() <= state_.overdue_to()) {
      refuse(state_.waiting().begin(), turn);
    }
    review_later(turn);
  }

  void on(const v1::WithdrawOffer& withdraw, Turn& turn) {
    const auto waiting = std::ranges::find(state_.waiting(), withdraw.offer(), &v1::Offer::offer);
    if (waiting != state_.waiting().end()) return refuse(waiting, turn);
    turn.send(agent_address(withdraw.offer()), withdraw);
  }

  void on(const v1::AgentReleased& released, Turn& turn) {
    const auto agent = std::ranges::find(state_.agents(), released.offer());
    if (agent != state_.agents().end()) state_.mutable_agents()->erase(agent);
    turn.send(link_address(), released);
    admit(turn);
  }

  // Every offer is released in the end, whichever of its messages is lost.
  void on(const v1::MessageDropped& dropped, Turn& turn) {
    if (const auto withdrawal = dropped_as<v1::WithdrawOffer>(dropped);
        withdrawal && dropped.letter().to() == turn.self().text()) {
      return on(*withdrawal, turn);
    }
    const auto offer = dropped_as<v1::Offer>(dropped);
    const auto lost = dropped_as<v1::AgentReleased>(dropped);
    if (dropped_as<v1::ReviewOffers>(dropped)) review_later(turn);
    if (!offer && !lost) return;
    v1::AgentReleased released;
    released.set_offer(offer ? offer->offer() : lost->offer());
    released.set_spawn_error(dropped_reason(dropped));

    const bool with_agent = Address(offer ? dropped.letter().to() : dropped.letter().from()).kind() == "agent";
    with_agent ? on(released, turn) : turn.send(link_address(), released);
  }

 private:
  void admit(Turn& turn) {
    auto& waiting = *state_.mutable_waiting();
    const uint32_t slots = state_.capacity().refusal().empty() ? state_.capacity().slots() : 0;
    for (; !waiting.empty() && std::cmp_less(state_.agents_size(), slots); waiting.erase(waiting.begin())) {
      state_.add_agents(waiting[0].offer());
      turn.send(agent_address(waiting[0].offer()), waiting[0]);
    }
  }

  static void dismiss(uint64_t offer, bool even_if_started, Turn& turn) {
    v1::WithdrawOffer withdraw;
    withdraw.set_offer(offer);
    turn.send(agent_address(offer), std::move(withdraw));
    if (!even_if_started) return;
    v1::CancelAttempt cancel;
    cancel.set_offer(offer);
    cancel.set_force(true);
    turn.send(agent_address(offer), std::move(cancel));
  }

  void refuse(google::protobuf::RepeatedPtrField<v1::Offer>::const_iterator offer, Turn& turn) {
    v1::AgentReleased refusal;
    refusal.set_offer(offer->offer());
    state_.mutable_waiting()->erase(offer);
    refusal.set_refused(true);
    turn.send(link_address(), std::move(refusal));
  }

  void review_later(Turn& turn) {
    state_.set_overdue_to(state_.waiting().empty() ? 0 : state_.waiting().rbegin()->offer());
    if (state_.overdue_to() != 0) turn.set_timer("review", kOfferPatience, v1::ReviewOffers());
  }
};

}  // namespace

Kind scaler_kind() {
  return Declare<Scaler>("scaler")
      .created_by<v1::Capacity>()
      .handles<v1::Offer, v1::WithdrawOffer, v1::AgentReleased, v1::ReviewOffers, v1::BeginSession,
               v1::MessageDropped>();
}

}  // namespace troupe::actors

// The `process` scaler counts this machine's slots and makes an agent for each offer that it takes.
#include <algorithm>

#include "actors/addresses.hpp"
#include "actors/kinds.hpp"
#include "proto/worker.pb.h"

namespace troupe::actors {
namespace {

constexpr auto kOfferPatience = std::chrono::milliseconds(500);

class Scaler : public Entity<v1::ScalerState> {
 public:
  // From the node, each time it starts.
  void on(const v1::Capacity& capacity, Turn& turn) {
    *state_.mutable_capacity() = capacity;
    turn.send(link_address(), capacity);
    admit(turn);
  }

  // An offer may come just ahead of its slot, which spares the slot a round trip to the coordinator.
  void on(const v1::Offer& offer, Turn& turn) {
    state_.add_waiting(offer.offer());
    admit(turn);
    if (state_.overdue_to() == 0) review_later(turn);
  }

  void on(const v1::ReviewOffers& /*review*/, Turn& turn) {
    while (!state_.waiting().empty() && state_.waiting(0) <= state_.overdue_to()) refuse(state_.waiting(0), turn);
    review_later(turn);
  }

  void on(const v1::WithdrawOffer& withdraw, Turn& turn) {
    if (std::ranges::count(state_.waiting(), withdraw.offer()) > 0) return refuse(withdraw.offer(), turn);
    turn.send(agent_address(withdraw.offer()), withdraw);
  }

  void on(const v1::AgentReleased& released, Turn& turn) {
    state_.set_agents(state_.agents() - 1);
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
    for (; !waiting.empty() && state_.agents() < slots; waiting.erase(waiting.begin())) {
      state_.set_agents(state_.agents() + 1);
      v1::Offer offer;
      offer.set_offer(waiting[0]);
      turn.send(agent_address(waiting[0]), std::move(offer));
    }
  }

  void refuse(uint64_t offer, Turn& turn) {
    state_.mutable_waiting()->erase(std::ranges::find(state_.waiting(), offer));
    v1::AgentReleased refusal;
    refusal.set_offer(offer);
    refusal.set_refused(true);
    turn.send(link_address(), std::move(refusal));
  }

  void review_later(Turn& turn) {
    state_.set_overdue_to(state_.waiting().empty() ? 0 : *state_.waiting().rbegin());
    if (state_.overdue_to() != 0) turn.set_timer("review", kOfferPatience, v1::ReviewOffers());
  }
};

}  // namespace

Kind scaler_kind() {
  return Declare<Scaler>("scaler")
      .created_by<v1::Capacity>()
      .handles<v1::Offer, v1::WithdrawOffer, v1::AgentReleased, v1::ReviewOffers, v1::MessageDropped>();
}

}  // namespace troupe::actors

// The `process` scaler counts this machine's slots and makes an agent for each offer that it takes.
#include "actors/addresses.hpp"
#include "actors/kinds.hpp"
#include "proto/worker.pb.h"

namespace troupe::actors {
namespace {

class Scaler : public Entity<v1::ScalerState> {
 public:
  // From the node, each time it starts.
  void on(const v1::Capacity& capacity, Turn& turn) {
    *state_.mutable_capacity() = capacity;
    turn.send(link_address(), capacity);
  }

  void on(const v1::Offer& offer, Turn& turn) {
    if (state_.agents() >= state_.capacity().slots() || !state_.capacity().refusal().empty()) {
      v1::AgentReleased refusal;
      refusal.set_offer(offer.offer());
      refusal.set_refused(true);
      return turn.send(link_address(), std::move(refusal));
    }
    state_.set_agents(state_.agents() + 1);
    turn.send(agent_address(offer.offer()), offer);
  }

  void on(const v1::WithdrawOffer& withdraw, Turn& turn) { turn.send(agent_address(withdraw.offer()), withdraw); }

  void on(const v1::AgentReleased& released, Turn& turn) {
    state_.set_agents(state_.agents() - 1);
    turn.send(link_address(), released);
  }

  // Every offer is released in the end, whichever of its messages is lost.
  void on(const v1::MessageDropped& dropped, Turn& turn) {
    if (const auto withdrawal = dropped_as<v1::WithdrawOffer>(dropped);
        withdrawal && dropped.letter().to() == turn.self().text()) {
      return on(*withdrawal, turn);
    }
    const auto offer = dropped_as<v1::Offer>(dropped);
    const auto lost = dropped_as<v1::AgentReleased>(dropped);
    if (!offer && !lost) return;
    v1::AgentReleased released;
    released.set_offer(offer ? offer->offer() : lost->offer());
    released.set_spawn_error(dropped_reason(dropped));

    const bool with_agent = Address(offer ? dropped.letter().to() : dropped.letter().from()).kind() == "agent";
    with_agent ? on(released, turn) : turn.send(link_address(), released);
  }
};

}  // namespace

Kind scaler_kind() {
  return Declare<Scaler>("scaler")
      .created_by<v1::Capacity>()
      .handles<v1::Offer, v1::WithdrawOffer, v1::AgentReleased, v1::MessageDropped>();
}

}  // namespace troupe::actors

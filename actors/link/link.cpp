// The worker's end of its link to the coordinators.
#include "actors/addresses.hpp"
#include "actors/link/link_end.hpp"

namespace troupe::actors {
namespace {

class Link : public LinkEnd {
 public:
  using LinkEnd::on;

  void on(const v1::Capacity& capacity, Turn& turn) { send(&v1::Parcel::mutable_capacity, capacity, turn); }
  void on(const v1::AgentReady& ready, Turn& turn) { send(&v1::Parcel::mutable_ready, ready, turn); }
  void on(const v1::AgentReleased& released, Turn& turn) { send(&v1::Parcel::mutable_released, released, turn); }
  void on(const v1::StepEnded& ended, Turn& turn) { send(&v1::Parcel::mutable_step_ended, ended, turn); }
  void on(const v1::AttemptEnded& ended, Turn& turn) { send(&v1::Parcel::mutable_attempt_ended, ended, turn); }

 private:
  void receive(const v1::Parcel& parcel, Turn& turn) override {
    if (parcel.has_offer()) turn.send(scaler_address(), parcel.offer());
    // Through the scaler, so that it cannot overtake its offer.
    if (parcel.has_withdraw()) turn.send(scaler_address(), parcel.withdraw());
    if (parcel.has_start()) turn.send(agent_address(parcel.start().offer()), parcel.start());
    if (parcel.has_cancel()) turn.send(agent_address(parcel.cancel().offer()), parcel.cancel());
  }
};

}  // namespace

Kind link_kind() {
  return Declare<Link>("link")
      .created_by<v1::LinkConnected, v1::Capacity>()
      .handles<v1::Frame, v1::LinkTick, v1::MessageDropped, v1::AgentReady, v1::AgentReleased, v1::StepEnded,
               v1::AttemptEnded>();
}

}  // namespace troupe::actors

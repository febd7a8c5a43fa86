// The coordinator's end of its link to one worker.
#include "actors/addresses.hpp"
#include "actors/link/link_end.hpp"

namespace troupe::actors {
namespace {

constexpr Table<v1::StartedJob> kStartedJobs{"started"};

class Peer : public LinkEnd {
 public:
  using LinkEnd::on;

  void on(const v1::Offer& offer, Turn& turn) { send(&v1::Parcel::mutable_offer, offer, turn); }
  void on(const v1::WithdrawOffer& withdraw, Turn& turn) { send(&v1::Parcel::mutable_withdraw, withdraw, turn); }
  void on(const v1::CancelAttempt& cancel, Turn& turn) { send(&v1::Parcel::mutable_cancel, cancel, turn); }

  void on(const v1::StartAttempt& start, Turn& turn) {
    v1::StartedJob started;
    started.set_job(turn.sender().text());
    turn.put(kStartedJobs, ordered(start.offer()), started);
    send(&v1::Parcel::mutable_start, start, turn);
  }

 private:
  void receive(const v1::Parcel& parcel, Turn& turn) override {
    if (parcel.has_capacity()) turn.send(scheduler_address(), parcel.capacity());
    if (parcel.has_ready()) turn.send(scheduler_address(), parcel.ready());
    if (parcel.has_step_ended()) tell_job(parcel.step_ended(), turn);
    if (parcel.has_attempt_ended()) end_job(parcel.attempt_ended(), turn);
    if (parcel.has_released()) release(parcel.released(), turn);
  }

  // A job whose agent is gone will hear nothing more.
  static void release(const v1::AgentReleased& released, Turn& turn) {
    v1::AttemptEnded lost;
    lost.set_offer(released.offer());
    lost.set_status(v1::STATUS_FAILURE);
    lost.set_reason(released.spawn_error().empty() ? "its agent ended without a result" : released.spawn_error());
    end_job(lost, turn);
    turn.send(scheduler_address(), released);
  }

  static void end_job(const v1::AttemptEnded& ended, Turn& turn) {
    if (tell_job(ended, turn)) turn.remove(kStartedJobs, ordered(ended.offer()));
  }

  // A worker speaks only of the jobs that were started on it.
  template <class Report>
  static bool tell_job(const Report& report, Turn& turn) {
    const auto started = turn.find(kStartedJobs, ordered(report.offer()));
    if (started) turn.send(Address(started->job()), report);
    return started.has_value();
  }
};

}  // namespace

Kind peer_kind() {
  return Declare<Peer>("peer")
      .created_by<v1::LinkConnected>()
      .handles<v1::Frame, v1::LinkTick, v1::MessageDropped, v1::Offer, v1::WithdrawOffer, v1::StartAttempt,
               v1::CancelAttempt>();
}

}  // namespace troupe::actors

// A job waits for its concurrency group, is placed, starts once, and keeps its steps and its log.
#include "actors/addresses.hpp"
#include "actors/kinds.hpp"
#include "proto/job.pb.h"

namespace troupe::actors {
namespace {

constexpr Table<v1::Step> kEndedSteps{"steps"};
constexpr Table<v1::AttemptEnded> kEnding{"ending"};

constexpr size_t kMaxStepsShown = 100'000;
constexpr uint32_t kMaxSummaries = 20;

class Job : public Entity<v1::JobState> {
 public:
  void on(const v1::CreateJob& order, Turn& turn) {
    *state_.mutable_order() = order;
    if (order.group().empty()) return place(turn);
    turn.send(Address(order.group()), order.join());
  }

  void on(const v1::GroupBusy& busy, Turn& turn) {
    if (state_.phase() == v1::JobState::GROUPED) report_waiting(busy.reason(), turn);
  }

  void on(const v1::GroupGranted& /*granted*/, Turn& turn) {
    if (state_.phase() != v1::JobState::GROUPED) return;
    report_waiting("", turn);
    place(turn);
  }

  void on(const v1::PlacementFailed& failed, Turn& turn) {
    if (state_.phase() != v1::JobState::PLACING) return;
    v1::JobEnded report;
    report.set_unplaced(true);
    end(v1::STATUS_FAILURE, failed.reason(), turn, std::move(report));
  }

  void on(const v1::AgentReserved& reserved, Turn& turn) {
    if (state_.phase() != v1::JobState::PLACING) return;
    state_.set_phase(v1::JobState::RESERVED);
    state_.set_offer(reserved.offer());
    state_.set_node(reserved.node());

    v1::JobPlaced placed;
    *placed.mutable_key() = state_.order().key();
    placed.set_node(reserved.node());
    turn.send(run(), std::move(placed));
  }

  // The steps are fetched only now, so that a queued job costs the same however long they are.
  void on(const v1::Assignment& assignment, Turn& turn) {
    if (state_.phase() != v1::JobState::RESERVED) return;
    state_.set_phase(v1::JobState::STARTED);

    v1::StartAttempt start;
    start.set_offer(state_.offer());
    *start.mutable_assignment() = assignment;
    *start.mutable_assignment()->mutable_timeouts() = state_.order().timeouts();
    turn.send(peer_address(state_.node()), std::move(start));
  }

  void on(const v1::StepEnded& ended, Turn& turn) {
    v1::Step step = ended.step();
    if (!step.summary().empty()) state_.set_summaries(state_.summaries() + 1);
    if (state_.summaries() > kMaxSummaries) step.clear_summary();
    turn.put(kEndedSteps, ordered(step.number()), step);
  }

  void on(const v1::AttemptEnded& ended, Turn& turn) {
    turn.put(kEnding, "", ended);
    if (state_.phase() != v1::JobState::STARTED) return;

    v1::JobEnded report;
    report.set_timed_out(ended.timed_out());
    *report.mutable_outputs() = ended.outputs();
    const bool as_asked = ended.status() == v1::STATUS_CANCELLED && !ended.timed_out();
    end(ended.status(), as_asked ? state_.cancel_reason() : ended.reason(), turn, std::move(report));
  }

  void on(const v1::CancelJob& request, Turn& turn) { cancel(request.reason(), request.force(), turn); }
  void on(const v1::Superseded& superseded, Turn& turn) { cancel(superseded.reason(), false, turn); }

  void on(const v1::MessageDropped& dropped, Turn& turn) {
    if (state_.phase() == v1::JobState::ENDED) return;
    if (state_.phase() == v1::JobState::STARTED) cancel_attempt(true, turn);
    withdraw(turn);
    end(v1::STATUS_FAILURE, dropped_reason(dropped), turn);
  }

  void on(const v1::GetJobRequest& /*request*/, Turn& turn) {
    v1::JobDetail detail;
    for (auto& row : turn.scan(kEndedSteps, "", "", kMaxStepsShown)) *detail.add_steps() = std::move(row.value);
    if (const auto ending = turn.find(kEnding, "")) *detail.mutable_outputs() = ending->outputs();
    turn.reply(std::move(detail));
  }

  void on(const v1::LocateLog& request, Turn& turn) {
    v1::LogPlace place;
    if (state_.phase() == v1::JobState::STARTED) {
      if (request.spool_gone() && turn.wait_for_change()) return;
      place.mutable_location()->set_spool(state_.offer());
    } else if (auto ending = turn.find(kEnding, "")) {
      *place.mutable_location() = std::move(*ending->mutable_log());
    }
    place.set_complete(state_.phase() == v1::JobState::ENDED);
    turn.reply(std::move(place));
  }

 private:
  Address run() const { return run_address(state_.order().run()); }

  void place(Turn& turn) {
    state_.set_phase(v1::JobState::PLACING);
    v1::PlaceJob request;
    *request.mutable_labels() = state_.order().labels();
    request.set_lane(state_.order().run());
    turn.send(scheduler_address(), std::move(request));
  }

  void report_waiting(const std::string& reason, Turn& turn) const {
    v1::JobWaiting waiting;
    *waiting.mutable_key() = state_.order().key();
    waiting.set_reason(reason);
    turn.send(run(), std::move(waiting));
  }

  void cancel(const std::string& reason, bool force, Turn& turn) {
    if (state_.phase() == v1::JobState::ENDED) return;
    if (state_.cancel_reason().empty()) state_.set_cancel_reason(reason);
    if (state_.phase() == v1::JobState::STARTED) return cancel_attempt(force, turn);
    withdraw(turn);
    end(v1::STATUS_CANCELLED, reason, turn);
  }

  void cancel_attempt(bool force, Turn& turn) const {
    v1::CancelAttempt request;
    request.set_offer(state_.offer());
    request.set_force(force);
    turn.send(peer_address(state_.node()), std::move(request));
  }

  void withdraw(Turn& turn) const {
    if (state_.phase() != v1::JobState::GROUPED) turn.send(scheduler_address(), v1::WithdrawJob());
  }

  void end(v1::Status status, const std::string& reason, Turn& turn, v1::JobEnded report = {}) {
    state_.set_phase(v1::JobState::ENDED);
    state_.set_status(status);
    if (!state_.order().group().empty()) turn.send(Address(state_.order().group()), v1::LeaveGroup());

    *report.mutable_key() = state_.order().key();
    report.set_status(status);
    report.set_reason(reason);
    turn.send(run(), std::move(report));
  }
};

}  // namespace

Kind job_kind() {
  return Declare<Job>("job")
      .created_by<v1::CreateJob>()
      .handles<v1::GroupBusy, v1::GroupGranted, v1::Superseded, v1::PlacementFailed, v1::AgentReserved, v1::Assignment,
               v1::StepEnded, v1::AttemptEnded, v1::CancelJob, v1::MessageDropped, v1::GetJobRequest, v1::LocateLog>();
}

}  // namespace troupe::actors

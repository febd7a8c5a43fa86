// A job waits for its concurrency group and is placed. Each of its attempts starts once, and keeps its steps and its
// log.
#include <fmt/core.h>

#include "actors/addresses.hpp"
#include "actors/blobs/blob_index.hpp"
#include "proto/job.pb.h"

namespace troupe::actors {
namespace {

constexpr Table<v1::Step> kEndedSteps{"steps"};         // By attempt and number.
constexpr Table<v1::AttemptEnded> kEndings{"endings"};  // By attempt.

const entity::Repeatable kSalvagePolicy{.attempts = 3};

constexpr size_t kMaxStepsShown = 100'000;
constexpr uint32_t kMaxSummaries = 20;

void mark_cut(v1::LogLocation& log, const std::string& why, const Turn& turn) {
  v1::LogEntry& mark = *log.add_epilogue();
  mark.set_kind(v1::LogEntry::CUT);
  mark.set_unix_ms(turn.unix_ms());
  mark.set_data(why + '\n');
}

class Job : public Entity<v1::JobState> {
 public:
  void on(const v1::CreateJob& order, Turn& turn) {
    *state_.mutable_order() = order;
    state_.set_attempt(1);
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

  void on(const v1::PlacementDelayed& delayed, Turn& turn) {
    if (state_.phase() == v1::JobState::PLACING) report_waiting(delayed.reason(), turn);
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
    state_.set_session(reserved.session());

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
    start.set_session(state_.session());
    *start.mutable_assignment() = assignment;
    *start.mutable_assignment()->mutable_timeouts() = state_.order().timeouts();
    turn.send(peer_address(state_.node()), std::move(start));
  }

  void on(const v1::StartRefused& /*refused*/, Turn& turn) {
    if (state_.phase() != v1::JobState::STARTED) return;
    if (!state_.cancel_reason().empty()) return end(v1::STATUS_CANCELLED, state_.cancel_reason(), turn);
    report_waiting("", turn);
    place(turn);
  }

  void on(const v1::StepEnded& ended, Turn& turn) {
    v1::Step step = ended.step();
    if (!step.summary().empty()) state_.set_summaries(state_.summaries() + 1);
    if (state_.summaries() > kMaxSummaries) step.clear_summary();
    turn.put(kEndedSteps, attempt_key() + ordered(step.number()), step);
  }

  void on(const v1::AttemptEnded& ended, Turn& turn) {
    turn.put(kEndings, attempt_key(), ended);
    hold_blob(ended.log().blob(), turn);
    if (state_.phase() != v1::JobState::STARTED) return;
    if (!ended.log_missing()) return conclude(ended, turn);

    state_.set_phase(v1::JobState::SALVAGING);
    v1::SalvageLog salvage;
    salvage.set_blob(log_blob(state_.offer(), state_.node()));
    turn.request(std::move(salvage), kSalvagePolicy);
  }

  void on(const v1::LogLocation& salvaged, Turn& turn) {
    v1::AttemptEnded ended = turn.get(kEndings, attempt_key());
    ended.mutable_log()->MergeFrom(salvaged);
    mark_cut(*ended.mutable_log(), "The log is cut here: " + ended.reason(), turn);
    turn.put(kEndings, attempt_key(), ended);
    hold_blob(salvaged.blob(), turn);
    if (state_.phase() == v1::JobState::SALVAGING) conclude(ended, turn);
  }

  void on(const v1::EffectFailed& /*failed*/, Turn& turn) { on(v1::LogLocation(), turn); }

  void on(const v1::ExpireJob& expire, Turn& turn) {
    for (auto& [key, ending] : turn.scan(kEndings, "", "", SIZE_MAX)) {
      release_blob(ending.log().blob(), turn);
      ending.clear_log();
      if (key != attempt_key()) ending.clear_outputs();
      mark_cut(*ending.mutable_log(), "The log has expired.", turn);
      turn.put(kEndings, key, ending);
    }
    if (!expire.logs_only()) turn.erase_in_pages();
  }

  void on(const v1::EraseRows& progress, Turn& turn) { turn.erase_in_pages(progress); }

  void on(const v1::CancelJob& request, Turn& turn) { cancel(request.reason(), request.force(), turn); }
  void on(const v1::Superseded& superseded, Turn& turn) { cancel(superseded.reason(), false, turn); }

  void on(const v1::MessageDropped& dropped, Turn& turn) {
    if (state_.phase() == v1::JobState::ENDED) return;
    if (state_.phase() == v1::JobState::STARTED) cancel_attempt(true, turn);
    withdraw(turn);
    end(v1::STATUS_FAILURE, dropped_reason(dropped), turn);
  }

  void on(const v1::GetJobRequest& request, Turn& turn) {
    const std::optional<uint32_t> attempt = asked_attempt(request.attempt(), turn);
    if (!attempt) return;
    v1::JobDetail detail;
    for (auto& row : turn.scan(kEndedSteps, ordered(*attempt), "", kMaxStepsShown)) {
      *detail.add_steps() = std::move(row.value);
    }
    if (const auto ending = turn.find(kEndings, ordered(*attempt))) *detail.mutable_outputs() = ending->outputs();
    turn.reply(std::move(detail));
  }

  void on(const v1::LocateLog& request, Turn& turn) {
    const std::optional<uint32_t> attempt = asked_attempt(request.attempt(), turn);
    if (!attempt) return;
    const bool latest = *attempt == state_.attempt();
    v1::LogPlace place;
    if (latest && (state_.phase() == v1::JobState::STARTED || state_.phase() == v1::JobState::SALVAGING)) {
      if (request.spool_gone() && turn.wait_for_change()) return;
      place.mutable_location()->set_spool(state_.offer());
      place.set_node(state_.node());
    } else if (auto ending = turn.find(kEndings, ordered(*attempt))) {
      *place.mutable_location() = std::move(*ending->mutable_log());
    }
    place.set_complete(!latest || state_.phase() == v1::JobState::ENDED);
    turn.reply(std::move(place));
  }

 private:
  Address run() const { return run_address(state_.order().run()); }
  std::string attempt_key() const { return ordered(state_.attempt()); }

  std::optional<uint32_t> asked_attempt(uint32_t asked, Turn& turn) const {
    if (asked <= state_.attempt()) return asked == 0 ? state_.attempt() : asked;
    turn.refuse(Refusal::Code::not_found, fmt::format("the job has no attempt {}", asked));
    return std::nullopt;
  }

  void conclude(const v1::AttemptEnded& ended, Turn& turn) {
    const bool asked_to_stop = !state_.cancel_reason().empty();
    const v1::Retry& retry = state_.order().retry();
    const bool covered = ended.lost() ? retry.on_loss() : retry.on_failure();
    if (ended.status() == v1::STATUS_FAILURE && covered && !asked_to_stop && state_.attempt() <= retry.times()) {
      state_.set_attempt(state_.attempt() + 1);
      state_.clear_summaries();
      report_waiting("", turn);
      return place(turn);
    }

    v1::JobEnded report;
    report.set_timed_out(ended.timed_out());
    *report.mutable_outputs() = ended.outputs();
    const bool as_asked =
        asked_to_stop && (ended.status() == v1::STATUS_CANCELLED || ended.lost()) && !ended.timed_out();
    if (as_asked) return end(v1::STATUS_CANCELLED, state_.cancel_reason(), turn, std::move(report));
    end(ended.status(), ended.reason(), turn, std::move(report));
  }

  void place(Turn& turn) {
    state_.set_phase(v1::JobState::PLACING);
    v1::PlaceJob request;
    *request.mutable_demand() = state_.order().demand();
    request.set_lane(state_.order().run());
    turn.send(scheduler_address(), std::move(request));
  }

  void report_waiting(const std::string& reason, Turn& turn) const {
    v1::JobWaiting waiting;
    *waiting.mutable_key() = state_.order().key();
    waiting.set_reason(reason);
    waiting.set_attempt(state_.attempt());
    turn.send(run(), std::move(waiting));
  }

  void cancel(const std::string& reason, bool force, Turn& turn) {
    if (state_.phase() == v1::JobState::ENDED) return;
    if (state_.cancel_reason().empty()) state_.set_cancel_reason(reason);
    if (state_.phase() == v1::JobState::STARTED) return cancel_attempt(force, turn);
    if (state_.phase() == v1::JobState::SALVAGING) return;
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
               v1::StepEnded, v1::AttemptEnded, v1::CancelJob, v1::MessageDropped>()
      .handles<v1::PlacementDelayed, v1::StartRefused, v1::LogLocation, v1::EffectFailed, v1::ExpireJob,
               v1::EraseRows>()
      .handles<v1::GetJobRequest, v1::LocateLog>();
}

}  // namespace troupe::actors

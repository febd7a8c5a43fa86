// An attempt takes a job through its steps, one at a time and each at most once.
#include <fmt/core.h>

#include "actors/addresses.hpp"
#include "actors/attempt/tables.hpp"
#include "actors/kinds.hpp"

namespace troupe::actors {
namespace {

using std::chrono::milliseconds;

// Asking again is safe: the keeper starts a step once, and any other keeper instance answers that it does not know.
const entity::Repeatable kKeeperPolicy{.attempts = 8, .first_backoff = milliseconds(50)};

// A cancel ends the attempt after this long even if the keeper never answers.
constexpr auto kKeeperPatience = std::chrono::seconds(120);

std::string in_minutes(uint64_t ms) { return fmt::format("{:g} minutes", ms / 60'000.0); }

class Attempt : public Entity<v1::AttemptState> {
 public:
  void on(const v1::CreateAttempt& order, Turn& turn) {
    turn.put(kAttemptOrder, "", order);
    state_.set_offer(order.offer());
    state_.set_steps(order.assignment().body().steps_size());
    *state_.mutable_timeouts() = order.assignment().timeouts();
    state_.mutable_standing()->set_cancelled(order.cancelled());
    turn.set_timer("timeout", milliseconds(state_.timeouts().job_ms()), v1::JobTimedOut());
    advance(turn);
  }

  void on(const v1::StepResult& result, Turn& turn) {
    if (state_.closing()) return;
    const v1::Step& step = result.step();
    v1::StepResult kept = result;
    kept.mutable_step()->clear_summary();
    kept.mutable_step()->clear_annotations();
    turn.put(kStepResults, ordered(step.number()), kept);

    report(step, turn);
    if (step.conclusion() == v1::STATUS_FAILURE) fail(fmt::format("step '{}' failed: {}", step.name(), step.reason()));
    advance(turn);
  }

  void on(const v1::CancelAttempt& request, Turn& turn) { cancel(request.force(), turn); }

  void on(const v1::JobTimedOut& /*timeout*/, Turn& turn) {
    if (state_.closing() || state_.standing().cancelled()) return;
    state_.set_timed_out(true);
    state_.set_reason(fmt::format("it ran past its timeout of {}", in_minutes(state_.timeouts().job_ms())));
    state_.set_last_words("The job was cancelled: " + state_.reason());
    cancel(false, turn);
  }

  void on(const v1::CancelTimedOut& /*timeout*/, Turn& turn) { cancel(true, turn); }

  // The keeper has taken a StopStep.
  void on(const v1::Done& /*done*/, Turn& turn) { turn.cancel_timer("keeper"); }

  void on(const v1::KeeperSilent& /*silent*/, Turn& turn) { give_up("its keeper does not answer", turn); }

  void on(const v1::AttemptClosed& closed, Turn& turn) {
    if (!closed.outputs_error().empty()) fail_outside_steps(closed.outputs_error());
    end(closed, turn);
  }

  void on(const v1::EffectFailed& failed, Turn& turn) {
    if (failed.type() == v1::CloseAttempt::descriptor()->full_name()) {
      if (!state_.standing().failed()) state_.set_lost(true);
      give_up("it could not be closed: " + failed.error(), turn);
    } else if (failed.type() == v1::RunStep::descriptor()->full_name() && !state_.closing()) {
      lose_step(failed.error(), turn);
    }
  }

  void on(const v1::MessageDropped& dropped, Turn& turn) { give_up(dropped_reason(dropped), turn); }

 private:
  void advance(Turn& turn) {
    if (state_.forced() || state_.step() == state_.steps()) return close(v1::CloseAttempt::ALL, turn);
    state_.set_step(state_.step() + 1);
    v1::RunStep run;
    run.set_step(state_.step());
    *run.mutable_standing() = state_.standing();
    turn.request(std::move(run), kKeeperPolicy);
  }

  void fail(const std::string& reason) {
    state_.mutable_standing()->set_failed(true);
    if (state_.reason().empty()) state_.set_reason(reason);
  }

  void fail_outside_steps(const std::string& reason) {
    fail(reason);
    state_.set_last_words(reason);
  }

  void report(const v1::Step& step, Turn& turn) const {
    v1::StepEnded ended;
    ended.set_offer(state_.offer());
    *ended.mutable_step() = step;
    turn.send(link_address(), std::move(ended));
  }

  void lose_step(const std::string& why, Turn& turn) {
    v1::Step step;
    step.set_number(state_.step());
    step.set_name(fmt::format("Step {}", state_.step()));
    step.set_outcome(v1::STATUS_FAILURE);
    step.set_conclusion(v1::STATUS_FAILURE);
    step.set_reason(why);
    report(step, turn);

    state_.clear_reason();
    state_.set_lost(true);
    fail_outside_steps(fmt::format("step {} was lost and is not repeated: {}", state_.step(), why));
    close(v1::CloseAttempt::WITHOUT_OUTPUTS, turn);
  }

  // Saves what there is of the log, if even that can be done. The agent kills what is left.
  void give_up(const std::string& reason, Turn& turn) {
    fail_outside_steps(reason);
    if (state_.given_up()) return end({}, turn, /*log_missing=*/true);
    state_.set_given_up(true);
    close(v1::CloseAttempt::LOG_ONLY, turn);
  }

  void cancel(bool force, Turn& turn) {
    if (state_.forced() || (state_.standing().cancelled() && !force)) return;
    turn.set_timer("keeper", kKeeperPatience, v1::KeeperSilent());
    if (state_.closing()) return;

    state_.mutable_standing()->set_cancelled(true);
    state_.set_forced(force);
    if (!force) turn.set_timer("timeout", milliseconds(state_.timeouts().cancel_ms()), v1::CancelTimedOut());

    v1::StopStep stop;
    stop.set_step(state_.step());
    *stop.mutable_standing() = state_.standing();
    stop.set_force(force);
    turn.request(std::move(stop), kKeeperPolicy);
  }

  void close(v1::CloseAttempt::Extent extent, Turn& turn) {
    state_.set_closing(true);
    v1::CloseAttempt request;
    request.set_ended_steps(state_.step());
    *request.mutable_standing() = state_.standing();
    request.set_extent(extent);
    turn.request(std::move(request), kKeeperPolicy);
  }

  v1::LogLocation with_last_words(v1::LogLocation log, const Turn& turn) const {
    if (!state_.last_words().empty()) {
      v1::LogEntry& entry = *log.add_epilogue();
      entry.set_kind(v1::LogEntry::ERROR);
      entry.set_data(state_.last_words() + '\n');
    }
    for (v1::LogEntry& entry : *log.mutable_epilogue()) {
      entry.set_step(state_.step());
      entry.set_unix_ms(turn.unix_ms());
    }
    return log;
  }

  void end(const v1::AttemptClosed& closed, Turn& turn, bool log_missing = false) {
    const v1::Standing& standing = state_.standing();
    v1::AttemptEnded ended;
    ended.set_offer(state_.offer());
    ended.set_status(standing.cancelled() ? v1::STATUS_CANCELLED
                     : standing.failed()  ? v1::STATUS_FAILURE
                                          : v1::STATUS_SUCCESS);
    ended.set_reason(state_.reason());
    ended.set_timed_out(state_.timed_out());
    ended.set_lost(state_.lost());
    ended.set_log_missing(log_missing);
    *ended.mutable_outputs() = closed.outputs();
    *ended.mutable_log() = with_last_words(closed.log(), turn);
    turn.send(link_address(), std::move(ended));
    turn.send(agent_address(state_.offer()), v1::AttemptOver());
    turn.erase();
  }
};

}  // namespace

Kind attempt_kind() {
  return Declare<Attempt>("attempt")
      .created_by<v1::CreateAttempt>()
      .handles<v1::StepResult, v1::CancelAttempt, v1::JobTimedOut, v1::CancelTimedOut, v1::Done, v1::KeeperSilent,
               v1::AttemptClosed, v1::EffectFailed, v1::MessageDropped>();
}

}  // namespace troupe::actors

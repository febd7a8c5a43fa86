// The tasks that stop a run's jobs, and those that prepare them for another attempt.
#include "actors/addresses.hpp"
#include "actors/run/graph.hpp"

namespace troupe::actors {

// As on GitHub, a cancelled run asks each job's `if` again, and spares the job if it still holds.
void Graph::cancel(uint32_t spec) {
  push(v1::Task::CANCEL, spec + 1);
  v1::SpecProgress progress = progress_of(spec);
  if (progress.phase() != v1::SpecProgress::ACTIVE) return;
  if (!state_.forced() && evaluator_.condition(spec, progress).value_or(false)) return;
  stop_spec(spec, progress, {v1::STATUS_CANCELLED, state_.view().reason()});
}

void Graph::stop_spec(uint32_t spec, v1::SpecProgress& progress, const Ending& ending) {
  progress.set_stop_status(ending.status);
  progress.set_stop_reason(ending.reason);
  save(spec, progress);
  push(v1::Task::STOP, spec);
}

void Graph::stop_leg(LegId id) {
  v1::SpecProgress progress = progress_of(id.spec);
  if (id.leg >= progress.expanded_legs()) return;
  push(v1::Task::STOP, id.spec, id.leg + 1);

  v1::JobRow row = jobs_.get(id);
  if (has_ended(row.view().status())) return;
  if (row.launched()) return cancel_job(row, progress.stop_reason());
  end_leg(id, std::move(row), progress, {progress.stop_status(), progress.stop_reason()});
}

void Graph::cancel_job(const v1::JobRow& row, const std::string& reason) {
  v1::CancelJob cancel;
  cancel.set_reason(reason);
  cancel.set_force(state_.forced());
  turn_.send(job_address(state_.view().id(), state_.view().attempt(), row.view().id()), std::move(cancel));
}

// Waits for no job, because the message that was lost may have been a job's last.
void Graph::abandon(LegId from) {
  auto rows = turn_.scan(kJobs, "", from.key(), 1);
  if (rows.empty()) return;
  const LegId id = LegId::from_key(rows.front().key);
  push(v1::Task::ABANDON, id.spec, id.leg + 1);

  v1::JobRow& row = rows.front().value;
  if (has_ended(row.view().status())) return;
  if (row.launched()) cancel_job(row, state_.view().reason());
  end_row(id, std::move(row), {v1::STATUS_FAILURE, state_.view().reason()});
}

// The next attempt goes through the whole graph again, and a spec that keeps its result ends at once. A spec after a
// failure starts from nothing, since its matrix may come out differently. One that failed itself keeps its good legs.
void Graph::reset(LegId id) {
  const v1::SpecProgress old = progress_of(id.spec);
  const bool afresh = state_.resets_all() || old.ancestor_failed() || old.ancestor_cancelled();
  const bool broke = old.result() == v1::STATUS_FAILURE || old.result() == v1::STATUS_CANCELLED;
  v1::SpecProgress progress = old;

  if (id.leg < old.expanded_legs() && (afresh || broke)) {
    push(v1::Task::RESET, id.spec, id.leg + 1);
    const v1::Job job = jobs_.get(id).view();
    if (afresh) {
      turn_.remove(kMatrices, id.key());
      jobs_.remove(id);
    } else if (job.status() != v1::STATUS_SUCCESS) {
      jobs_.queue(id, job.spec(), job.name());
      forget_outputs(id);
      progress.set_ended_legs(old.ended_legs() - 1);
      save(id.spec, progress);
    }
    return;
  }

  push(v1::Task::RESET, id.spec + 1);
  if (afresh || (broke && old.legs() == 0)) {
    progress.Clear();
    progress.set_id(old.id());
    progress.set_needs(old.needs());
    turn_.remove(kOutputs, ordered(id.spec));
    jobs_.queue({id.spec, 0}, old.id(), Evaluator::plain_name(turn_.get(kSpecs, ordered(id.spec))));
  } else if (broke) {
    progress.clear_result();
    progress.clear_next_launch();
    progress.clear_failed_legs();
    progress.clear_cancelled_legs();
    progress.clear_stop_reason();
    progress.clear_stop_status();
  }
  progress.set_phase(v1::SpecProgress::WAITING);
  progress.set_unmet_needs(old.needs());
  progress.clear_blocker();
  save(id.spec, progress);
}

void Graph::forget_outputs(LegId id) {
  std::optional<v1::SpecOutputs> merged = turn_.find(kOutputs, ordered(id.spec));
  if (!merged) return;
  auto& outputs = *merged->mutable_outputs();
  const auto stale =
      std::remove_if(outputs.begin(), outputs.end(), [&](const auto& output) { return output.leg() == id.leg; });
  if (stale == outputs.end()) return;
  outputs.erase(stale, outputs.end());
  turn_.put(kOutputs, ordered(id.spec), *merged);
}

}  // namespace troupe::actors

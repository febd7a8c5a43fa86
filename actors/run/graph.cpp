#include "actors/run/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "actors/addresses.hpp"
#include "actors/wording.hpp"

namespace troupe::actors {
namespace {

constexpr int kTasksPerTurn = 256;
constexpr size_t kLegsPerTask = 1024;
constexpr uint32_t kDependantsPerTask = 128;

constexpr size_t kMaxSpecOutputBytes = size_t{1} << 20;

uint32_t job_total(const v1::JobCounts& counts) {
  return counts.queued() + counts.running() + counts.success() + counts.failure() + counts.cancelled() +
         counts.skipped();
}

std::string blocker_of(const v1::SpecProgress& need) {
  if (need.result() == v1::STATUS_FAILURE) return fmt::format("'{}' failed", need.id());
  if (!need.blocker().empty() || need.result() == v1::STATUS_SUCCESS) return need.blocker();
  return fmt::format("'{}' was {}", need.id(), status_word(need.result()));
}

v1::Status result_of_legs(const v1::SpecProgress& progress) {
  if (progress.failed_legs() > 0) return v1::STATUS_FAILURE;
  if (progress.cancelled_legs() > 0) return v1::STATUS_CANCELLED;
  return progress.stop_status() == v1::STATUS_SKIPPED ? v1::STATUS_SKIPPED : v1::STATUS_SUCCESS;
}

void store_list(Turn& turn, Table<v1::SpecList> table, uint32_t spec, google::protobuf::RepeatedField<uint32_t>& from) {
  if (from.empty()) return;
  v1::SpecList list;
  list.mutable_specs()->Swap(&from);
  turn.put(table, ordered(spec), list);
}

}  // namespace

void Graph::add_spec(uint32_t index, v1::JobSpec spec) {
  v1::SpecProgress progress;
  progress.set_id(spec.id());
  progress.set_needs(spec.needs_size());
  progress.set_unmet_needs(spec.needs_size());
  save(index, progress);
  jobs_.queue({index, 0}, spec.id(), Evaluator::plain_name(spec));

  store_list(turn_, kNeeds, index, *spec.mutable_needs());
  store_list(turn_, kDependants, index, *spec.mutable_dependants());
  if (spec.has_strategy()) turn_.put(kStrategySources, ordered(index), spec.strategy());
  spec.clear_strategy();
  turn_.put(kSpecs, ordered(index), spec);
}

void Graph::push(v1::Task::Kind kind, uint32_t spec, uint32_t index) {
  if (spec >= state_.loaded_specs()) return;
  v1::Task& task = tasks_.emplace_back();
  task.set_kind(kind);
  task.set_spec(spec);
  task.set_index(index);
}

bool Graph::work() {
  for (int done = 0; done < kTasksPerTurn && turn_.has_room(); ++done) {
    if (tasks_.empty()) {
      if (state_.agenda_depth() == 0) break;
      state_.set_agenda_depth(state_.agenda_depth() - 1);
      tasks_.push_back(turn_.get(kAgenda, ordered(state_.agenda_depth())));
      turn_.remove(kAgenda, ordered(state_.agenda_depth()));
    }
    const v1::Task task = std::move(tasks_.back());
    tasks_.pop_back();
    perform(task);
  }

  for (const v1::Task& task : std::exchange(tasks_, {})) {
    turn_.put(kAgenda, ordered(state_.agenda_depth()), task);
    state_.set_agenda_depth(state_.agenda_depth() + 1);
  }
  return state_.agenda_depth() == 0;
}

void Graph::perform(const v1::Task& task) {
  switch (task.kind()) {
    case v1::Task::START:
      return start(task.spec());
    case v1::Task::RESOLVE:
      return resolve(task.spec());
    case v1::Task::EXPAND:
      return expand(task.spec());
    case v1::Task::LAUNCH:
      return launch(task.spec());
    case v1::Task::RELEASE:
      return release(task.spec(), task.index());
    case v1::Task::STOP:
      return stop_leg({task.spec(), task.index()});
    case v1::Task::CANCEL:
      return cancel(task.spec());
    case v1::Task::RESET:
      return reset({task.spec(), task.index()});
    case v1::Task::ABANDON:
      return abandon({task.spec(), task.index()});
    default:
      throw std::logic_error("the agenda holds an unknown task");
  }
}

void Graph::start(uint32_t spec) {
  push(v1::Task::START, spec + 1);
  if (progress_of(spec).needs() == 0) resolve(spec);
}

void Graph::resolve(uint32_t spec) {
  v1::SpecProgress progress = progress_of(spec);
  if (progress.result() != v1::STATUS_UNSPECIFIED) return end_spec(spec, progress, progress.result());

  const Evaluated<bool> wanted = state_.forced() ? false : evaluator_.condition(spec, progress);
  if (!wanted) return conclude(spec, progress, {v1::STATUS_FAILURE, wanted.error()});
  if (!*wanted && state_.cancelled()) return conclude(spec, progress, {v1::STATUS_CANCELLED, state_.view().reason()});
  if (!*wanted) {
    const std::string& blocker = progress.blocker();
    return conclude(spec, progress, {v1::STATUS_SKIPPED, blocker.empty() ? "its `if` is false" : "the job " + blocker});
  }

  if (progress.legs() == 0) {
    const Evaluated<v1::Strategy> strategy = evaluator_.strategy(spec);
    if (!strategy) return conclude(spec, progress, {v1::STATUS_FAILURE, strategy.error()});
    if (job_total(state_.view().counts()) + state_.unexpanded_legs() + strategy->total() - 1 >
        formats::kMaxJobsPerRun) {
      const std::string why =
          fmt::format("its matrix takes the run past the limit of {} jobs", formats::kMaxJobsPerRun);
      return conclude(spec, progress, {v1::STATUS_FAILURE, why});
    }
    state_.set_unexpanded_legs(state_.unexpanded_legs() + strategy->total());
    progress.set_legs(strategy->total());
    progress.set_fail_fast(strategy->fail_fast());
    progress.set_max_parallel(strategy->max_parallel());
    turn_.put(kStrategies, ordered(spec), *strategy);
  }
  progress.set_phase(v1::SpecProgress::ACTIVE);
  save(spec, progress);
  push(progress.expanded_legs() == 0 ? v1::Task::EXPAND : v1::Task::LAUNCH, spec);
}

void Graph::expand(uint32_t spec) {
  v1::SpecProgress progress = progress_of(spec);
  const size_t wanted = std::min<size_t>(kLegsPerTask, progress.legs() - progress.expanded_legs());
  const formats::LegPage page =
      formats::expand_matrix(turn_.get(kStrategies, ordered(spec)), progress.matrix_cursor(), wanted);
  progress.set_matrix_cursor(page.cursor);
  state_.set_unexpanded_legs(state_.unexpanded_legs() - page.legs.size());

  if (progress.expanded_legs() + page.legs.size() < progress.legs()) {
    push(v1::Task::EXPAND, spec);
  } else {
    turn_.remove(kStrategies, ordered(spec));
  }
  push(v1::Task::LAUNCH, spec);

  for (const formats::Leg& leg : page.legs) {
    const LegId id{spec, progress.expanded_legs()};
    progress.set_expanded_legs(id.leg + 1);
    jobs_.queue(id, progress.id(), evaluator_.leg_name(id, progress, leg));

    if (!leg.matrix.is_null()) {
      v1::LegMatrix matrix;
      matrix.set_json(formats::to_json(leg.matrix));
      turn_.put(kMatrices, id.key(), matrix);
    }
    if (!progress.stop_reason().empty()) {
      end_leg(id, jobs_.get(id), progress, {progress.stop_status(), progress.stop_reason()});
    }
  }
  save(spec, progress);
}

void Graph::launch(uint32_t spec) {
  v1::SpecProgress progress = progress_of(spec);
  const bool full = progress.max_parallel() > 0 && progress.live_legs() >= progress.max_parallel();
  if (full || progress.next_launch() == progress.expanded_legs() || !progress.stop_reason().empty()) return;

  const LegId id{spec, progress.next_launch()};
  progress.set_next_launch(id.leg + 1);
  if (progress.next_launch() < progress.expanded_legs()) push(v1::Task::LAUNCH, spec);

  v1::JobRow row = jobs_.get(id);
  if (has_ended(row.view().status())) return save(spec, progress);
  Evaluated<Evaluator::Launch> launch = evaluator_.launch(id, progress, row.view().name());
  if (!launch) return end_leg(id, std::move(row), progress, {v1::STATUS_FAILURE, launch.error()});

  progress.set_live_legs(progress.live_legs() + 1);
  save(spec, progress);
  row.set_launched(true);
  row.mutable_view()->set_continue_on_error(launch->continue_on_error);
  *row.mutable_view()->mutable_labels() = launch->order.demand().labels();
  *row.mutable_view()->mutable_exclusions() = launch->order.demand().exclusions();
  jobs_.put(id, std::move(row), v1::STATUS_QUEUED);
  turn_.send(job_address(state_.view().id(), state_.view().attempt(), id.text()), std::move(launch->order));
}

void Graph::release(uint32_t spec, uint32_t from) {
  const std::optional<v1::SpecList> dependants = turn_.find(kDependants, ordered(spec));
  if (!dependants) return;
  const uint32_t to = std::min<uint32_t>(from + kDependantsPerTask, dependants->specs_size());
  if (std::cmp_less(to, dependants->specs_size())) push(v1::Task::RELEASE, spec, to);

  const v1::SpecProgress need = progress_of(spec);
  // Backwards, so that the stack resolves them in the order of the file.
  for (const uint32_t place : std::views::iota(from, to) | std::views::reverse) {
    const uint32_t dependant = dependants->specs(place);
    v1::SpecProgress progress = progress_of(dependant);
    progress.set_unmet_needs(progress.unmet_needs() - 1);
    if (need.ancestor_failed() || need.result() == v1::STATUS_FAILURE) progress.set_ancestor_failed(true);
    if (need.ancestor_cancelled() || need.result() == v1::STATUS_CANCELLED) progress.set_ancestor_cancelled(true);
    if (progress.blocker().empty()) progress.set_blocker(blocker_of(need));
    save(dependant, progress);
    progress.unmet_needs() == 0 ? push(v1::Task::RESOLVE, dependant) : jobs_.touch({dependant, 0});
  }
}

void Graph::job_waiting(const v1::JobWaiting& waiting) {
  std::optional<v1::JobRow> row = live_row(waiting.key());
  if (!row) return;
  row->mutable_view()->set_waiting_reason(waiting.reason());
  row->mutable_view()->set_attempt(waiting.attempt());
  row->mutable_view()->clear_node();
  row->mutable_view()->clear_started_unix_ms();
  jobs_.put({waiting.key().spec(), waiting.key().leg()}, *std::move(row), v1::STATUS_QUEUED);
}

void Graph::job_placed(const v1::JobPlaced& placed) {
  std::optional<v1::JobRow> row = live_row(placed.key());
  if (!row) return;
  const LegId id{placed.key().spec(), placed.key().leg()};
  row->mutable_view()->set_node(placed.node());
  row->mutable_view()->clear_waiting_reason();
  row->mutable_view()->set_started_unix_ms(turn_.unix_ms());
  jobs_.put(id, *std::move(row), v1::STATUS_RUNNING);
  turn_.send(turn_.sender(), evaluator_.assignment(id, progress_of(id.spec)));

  if (state_.view().status() != v1::STATUS_QUEUED) return;
  state_.mutable_view()->set_status(v1::STATUS_RUNNING);
  state_.mutable_view()->set_started_unix_ms(turn_.unix_ms());
}

void Graph::job_ended(const v1::JobEnded& ended) {
  std::optional<v1::JobRow> row = live_row(ended.key());
  if (!row) return;
  const LegId id{ended.key().spec(), ended.key().leg()};
  v1::SpecProgress progress = progress_of(id.spec);
  progress.set_live_legs(progress.live_legs() - 1);
  if (progress.max_parallel() > 0) push(v1::Task::LAUNCH, id.spec);

  Ending ending{ended.status(), ended.reason(), ended.timed_out(), ended.unplaced()};
  if (!merge_outputs(id, ended)) ending = {v1::STATUS_FAILURE, "the outputs of its matrix are past the limit of 1 MiB"};
  end_leg(id, *std::move(row), progress, ending);
}

// Of the legs that set an output, the last in the matrix wins, whichever ends first.
bool Graph::merge_outputs(LegId id, const v1::JobEnded& ended) {
  if (ended.outputs().empty()) return true;
  v1::SpecOutputs merged = turn_.find(kOutputs, ordered(id.spec)).value_or(v1::SpecOutputs());
  std::map<std::string, v1::SpecOutputs::Output*> by_name;
  for (auto& output : *merged.mutable_outputs()) by_name[output.name()] = &output;

  for (const v1::Variable& given : ended.outputs()) {
    v1::SpecOutputs::Output*& output = by_name[given.name()];
    if (output == nullptr) output = merged.add_outputs();
    if (output->leg() > id.leg) continue;
    output->set_name(given.name());
    output->set_value(given.value());
    output->set_leg(id.leg);
  }
  if (merged.ByteSizeLong() > kMaxSpecOutputBytes) return false;
  turn_.put(kOutputs, ordered(id.spec), merged);
  return true;
}

// Ends a spec none of whose jobs will be launched.
void Graph::conclude(uint32_t spec, v1::SpecProgress& progress, const Ending& ending) {
  if (ending.status == v1::STATUS_FAILURE) state_.set_failed(true);
  if (progress.legs() > 0) {
    progress.set_phase(v1::SpecProgress::ACTIVE);
    return stop_spec(spec, progress, ending);
  }
  end_row({spec, 0}, jobs_.get({spec, 0}), ending);
  end_spec(spec, progress, ending.status);
}

void Graph::end_leg(LegId id, v1::JobRow row, v1::SpecProgress& progress, const Ending& ending) {
  const bool broke = ending.status == v1::STATUS_FAILURE || ending.timed_out;
  const bool tolerated = broke && row.view().continue_on_error();
  progress.set_ended_legs(progress.ended_legs() + 1);
  if (ending.status == v1::STATUS_FAILURE && !tolerated) progress.set_failed_legs(progress.failed_legs() + 1);
  if (ending.status == v1::STATUS_CANCELLED && !tolerated) progress.set_cancelled_legs(progress.cancelled_legs() + 1);
  if (broke && !tolerated) state_.set_failed(true);
  const std::string name = row.view().name();
  end_row(id, std::move(row), ending);

  if (progress.ended_legs() == progress.legs()) {
    end_spec(id.spec, progress, result_of_legs(progress));
  } else if (broke && !tolerated && !ending.unplaced && progress.fail_fast() && progress.stop_reason().empty()) {
    stop_spec(id.spec, progress, {v1::STATUS_CANCELLED, fmt::format("fail-fast: '{}' failed", name)});
  } else {
    save(id.spec, progress);
  }
}

void Graph::end_spec(uint32_t spec, v1::SpecProgress& progress, v1::Status result) {
  progress.set_phase(v1::SpecProgress::ENDED);
  progress.set_result(result);
  save(spec, progress);
  state_.set_open_specs(state_.open_specs() - 1);
  if (result == v1::STATUS_CANCELLED) state_.set_some_cancelled(true);
  push(v1::Task::RELEASE, spec);
}

void Graph::end_row(LegId id, v1::JobRow row, const Ending& ending) {
  row.mutable_view()->clear_waiting_reason();
  row.mutable_view()->set_reason(ending.reason);
  row.mutable_view()->set_ended_unix_ms(turn_.unix_ms());
  jobs_.put(id, std::move(row), ending.status);
}

std::optional<v1::JobRow> Graph::live_row(const v1::JobKey& key) const {
  if (key.run_attempt() != state_.view().attempt() || state_.abandoned()) return std::nullopt;
  v1::JobRow row = jobs_.get({key.spec(), key.leg()});
  return has_ended(row.view().status()) ? std::nullopt : std::optional(std::move(row));
}

}  // namespace troupe::actors

// A run loads its plan, waits for its concurrency group, and drives its graph of jobs to an end.
#include <fmt/core.h>

#include "actors/addresses.hpp"
#include "actors/blobs/blob_index.hpp"
#include "actors/run/graph.hpp"

namespace troupe::actors {
namespace {

const entity::Repeatable kPlanLoadingPolicy{.attempts = 12};

constexpr size_t kJobsExpiredPerTurn = 64;

class Run : public Entity<v1::RunState> {
 public:
  void on(const v1::CreateRun& order, Turn& turn) {
    turn.put(kPlan, "", order.plan());
    const v1::RunFacts& facts = order.plan().facts();
    v1::Run& view = *state_.mutable_view();
    view.set_id(facts.id());
    view.set_name(facts.workflow());
    view.set_workflow(facts.workflow());
    view.set_event(facts.event());
    *view.mutable_origin() = facts.origin();
    view.set_attempt(1);
    view.set_status(v1::STATUS_QUEUED);
    view.set_created_unix_ms(turn.unix_ms());

    state_.set_spec_count(order.plan().spec_count());
    state_.set_plan_blob(order.more_pages());
    *state_.mutable_page_ends() = order.page_ends();
    hold_blob(state_.plan_blob(), turn);
    hold_blob(facts.origin().snapshot(), turn);
    on(order.first_page(), turn);
  }

  void on(const v1::PlanPage& page, Turn& turn) {
    if (state_.phase() != v1::RunState::PREPARING || state_.abandoned()) return;
    Graph graph(state_, turn);
    for (const v1::JobSpec& spec : page.specs()) {
      graph.add_spec(state_.loaded_specs(), spec);
      state_.set_loaded_specs(state_.loaded_specs() + 1);
    }
    // Nothing is evaluated in the turn that creates the run, so no failure can leave its id without a run.
    if (loaded()) return go_on_later(turn);

    const int next = static_cast<int>(state_.requested_pages());
    state_.set_requested_pages(next + 1);
    v1::LoadPlanPage load;
    load.set_blob(state_.plan_blob());
    load.set_begin(next == 0 ? 0 : state_.page_ends(next - 1));
    load.set_end(state_.page_ends(next));
    turn.request(std::move(load), kPlanLoadingPolicy);
  }

  void on(const v1::ContinueRun& /*go_on*/, Turn& turn) {
    state_.set_continuing(false);
    Graph graph(state_, turn);
    proceed(graph, turn);
  }

  void on(const v1::GroupBusy& busy, Turn& turn) {
    if (state_.phase() != v1::RunState::GROUPED) return;
    state_.mutable_view()->set_waiting_reason(busy.reason());
    turn.send(catalog_address(), state_.view());
  }

  void on(const v1::GroupGranted& /*granted*/, Turn& turn) {
    if (state_.phase() != v1::RunState::GROUPED) return;
    Graph graph(state_, turn);
    activate(graph);
    proceed(graph, turn);
  }

  void on(const v1::JobWaiting& waiting, Turn& turn) { Graph(state_, turn).job_waiting(waiting); }

  void on(const v1::JobPlaced& placed, Turn& turn) {
    const v1::Status before = state_.view().status();
    Graph(state_, turn).job_placed(placed);
    if (state_.view().status() != before) turn.send(catalog_address(), state_.view());
  }

  void on(const v1::JobEnded& ended, Turn& turn) {
    Graph graph(state_, turn);
    graph.job_ended(ended);
    proceed(graph, turn);
  }

  void on(const v1::CancelRunRequest& request, Turn& turn) {
    cancel(request.force() ? "the run was cancelled by force" : "the run was cancelled", request.force(), turn);
    turn.reply(state_.view());
  }

  void on(const v1::Superseded& superseded, Turn& turn) { cancel(superseded.reason(), false, turn); }

  void on(const v1::RerunRequest& request, Turn& turn) {
    const v1::Run& view = state_.view();
    if (state_.expired()) return turn.refuse(Refusal::Code::not_found, fmt::format("run {} has expired", view.id()));
    if (state_.phase() != v1::RunState::ENDED) {
      return turn.refuse(Refusal::Code::refused,
                         fmt::format("run {} has not ended; wait for it, or cancel it", view.id()));
    }
    if (!loaded()) return turn.refuse(Refusal::Code::refused, "its workflow was never loaded; submit it again");
    if (view.status() == v1::STATUS_SUCCESS && !request.all()) {
      return turn.refuse(Refusal::Code::refused,
                         fmt::format("run {} succeeded; ask for all of its jobs to run again", view.id()));
    }
    begin_attempt(request.all() || state_.abandoned());
    Graph graph(state_, turn);
    graph.push(v1::Task::RESET);
    proceed(graph, turn);
    turn.reply(state_.view());
  }

  void on(const v1::EffectFailed& failed, Turn& turn) {
    abandon("its workflow could not be read: " + failed.error(), turn);
  }
  void on(const v1::MessageDropped& dropped, Turn& turn) { abandon(dropped_reason(dropped), turn); }

  void on(const v1::ExpireRun& expire, Turn& turn) {
    if (state_.expired() || expire.ended_unix_ms() != state_.view().ended_unix_ms()) return;
    state_.set_expired(!expire.logs_only());
    v1::ExpireJobs all;
    all.set_logs_only(expire.logs_only());
    all.set_run_attempt(state_.view().attempt());
    on(all, turn);
  }

  // Any leg may have had a job in any attempt of the run.
  void on(const v1::ExpireJobs& progress, Turn& turn) {
    v1::ExpireJob expire;
    expire.set_logs_only(progress.logs_only());
    const auto page = turn.scan(progress.former() ? kFormerJobs : kJobs, "", progress.from(), kJobsExpiredPerTurn);
    for (const auto& row : page) {
      turn.send(job_address(state_.view().id(), progress.run_attempt(), LegId::from_key(row.key).text()), expire);
    }

    v1::ExpireJobs rest = progress;
    rest.set_from(page.size() == kJobsExpiredPerTurn ? page.back().key + '\0' : "");
    if (rest.from().empty()) rest.set_former(!progress.former() && progress.run_attempt() < state_.view().attempt());
    if (rest.from().empty() && !rest.former()) rest.set_run_attempt(progress.run_attempt() - 1);
    if (rest.run_attempt() > 0) return turn.continue_with(std::move(rest));
    if (progress.logs_only()) return;

    release_blob(state_.plan_blob(), turn);
    release_blob(state_.view().origin().snapshot(), turn);
    turn.send(catalog_address(), v1::RunErased());
    turn.erase_in_pages();
  }

  void on(const v1::EraseRows& progress, Turn& turn) { turn.erase_in_pages(progress); }

  void on(const v1::GetRunRequest& request, Turn& turn) {
    if (state_.expired()) return turn.refuse(Refusal::Code::not_found, "that run has expired");
    if (state_.phase() == v1::RunState::PREPARING && turn.wait_for_change()) return;
    turn.reply(JobTable(state_, turn).page(request.page_token()));
  }

  void on(const v1::WatchRunRequest& request, Turn& turn) {
    if (state_.expired()) return turn.refuse(Refusal::Code::not_found, "that run has expired");
    const bool news = request.cursor() < state_.last_change() || state_.phase() == v1::RunState::ENDED;
    if (!news && turn.wait_for_change()) return;
    turn.reply(JobTable(state_, turn).changes(request.cursor()));
  }

  void on(const v1::WaitRunRequest& /*request*/, Turn& turn) {
    if (state_.phase() != v1::RunState::ENDED && turn.wait_for_change()) return;
    turn.reply(state_.view());
  }

 private:
  bool loaded() const { return state_.loaded_specs() == state_.spec_count(); }

  // Works on the graph, and moves to the next phase when this one has nothing left to do.
  void proceed(Graph& graph, Turn& turn) {
    while (graph.work()) {
      if (state_.phase() == v1::RunState::ACTIVE && state_.open_specs() == 0) return end(turn);
      if (state_.phase() != v1::RunState::PREPARING || !loaded()) return;
      enter(graph, turn);
    }
    go_on_later(turn);
  }

  void go_on_later(Turn& turn) {
    if (!state_.continuing()) turn.continue_with(v1::ContinueRun());
    state_.set_continuing(true);
  }

  void enter(Graph& graph, Turn& turn) {
    state_.set_open_specs(state_.spec_count());
    state_.clear_page_ends();
    const auto name = graph.evaluator().run_name();
    const auto group = graph.evaluator().run_group();
    if (name) state_.mutable_view()->set_name(*name);
    if (!name || !group) {
      state_.mutable_view()->set_reason(name ? group.error() : name.error());
      state_.set_invalid(true);
      state_.set_cancelled(true);
      state_.set_forced(true);
    }
    turn.send(catalog_address(), state_.view());
    if (state_.cancelled() || !*group) return activate(graph);

    state_.set_phase(v1::RunState::GROUPED);
    state_.set_group((*group)->address);
    turn.send(Address(state_.group()), (*group)->join);
  }

  void activate(Graph& graph) {
    state_.set_phase(v1::RunState::ACTIVE);
    state_.mutable_view()->clear_waiting_reason();
    graph.push(v1::Task::START);
  }

  void cancel(const std::string& reason, bool force, Turn& turn) {
    if (state_.phase() == v1::RunState::ENDED || state_.forced() || (state_.cancelled() && !force)) return;
    if (!state_.cancelled()) state_.mutable_view()->set_reason(reason);
    state_.set_cancelled(true);
    // A run that has not begun has nothing to clean up, so not even always() runs.
    state_.set_forced(force || state_.phase() != v1::RunState::ACTIVE);

    Graph graph(state_, turn);
    if (state_.phase() == v1::RunState::ACTIVE) graph.push(v1::Task::CANCEL);
    if (state_.phase() == v1::RunState::GROUPED) activate(graph);
    proceed(graph, turn);
  }

  void abandon(const std::string& reason, Turn& turn) {
    if (state_.phase() == v1::RunState::ENDED) return;
    state_.set_phase(v1::RunState::ACTIVE);
    state_.mutable_view()->set_reason(reason);
    state_.set_abandoned(true);
    state_.set_forced(true);
    state_.clear_open_specs();
    state_.clear_agenda_depth();
    state_.clear_continuing();

    Graph graph(state_, turn);
    graph.push(v1::Task::ABANDON);
    proceed(graph, turn);
  }

  v1::Status conclusion() const {
    if (state_.invalid() || state_.abandoned()) return v1::STATUS_FAILURE;
    if (state_.cancelled()) return v1::STATUS_CANCELLED;
    if (state_.failed()) return v1::STATUS_FAILURE;
    return state_.some_cancelled() ? v1::STATUS_CANCELLED : v1::STATUS_SUCCESS;
  }

  void end(Turn& turn) {
    state_.set_phase(v1::RunState::ENDED);
    v1::Run& view = *state_.mutable_view();
    view.set_status(conclusion());
    view.clear_waiting_reason();
    view.set_ended_unix_ms(turn.unix_ms());
    turn.send(catalog_address(), view);
    if (!state_.group().empty()) turn.send(Address(state_.group()), v1::LeaveGroup());
  }

  void begin_attempt(bool all) {
    v1::RunState next;
    next.set_resets_all(all);
    next.set_spec_count(state_.spec_count());
    next.set_plan_blob(state_.plan_blob());
    next.set_loaded_specs(state_.loaded_specs());
    next.set_last_change(state_.last_change());
    next.set_continuing(state_.continuing());

    v1::Run& view = *next.mutable_view() = state_.view();
    view.set_attempt(view.attempt() + 1);
    view.set_status(v1::STATUS_QUEUED);
    view.clear_reason();
    view.clear_started_unix_ms();
    view.clear_ended_unix_ms();
    state_ = std::move(next);
  }
};

}  // namespace

Kind run_kind() {
  return Declare<Run>("run")
      .created_by<v1::CreateRun>()
      .handles<v1::PlanPage, v1::ContinueRun, v1::GroupBusy, v1::GroupGranted, v1::Superseded, v1::JobWaiting,
               v1::JobPlaced, v1::JobEnded, v1::EffectFailed, v1::MessageDropped>()
      .handles<v1::ExpireRun, v1::ExpireJobs, v1::EraseRows>()
      .handles<v1::CancelRunRequest, v1::RerunRequest, v1::GetRunRequest, v1::WatchRunRequest, v1::WaitRunRequest>();
}

}  // namespace troupe::actors

#include "tests/sim/fake_keeper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "actors/addresses.hpp"
#include "actors/attempt/job_context.hpp"
#include "actors/attempt/tables.hpp"
#include "formats/workflow/evaluate.hpp"

namespace troupe::sim {
namespace {

using entity::EffectError;

const actors::WorkerFacts kSimulatedWorker{"sim"};
const EffectError kUnknownOutcome{"its keeper crashed or the machine restarted, so its outcome is unknown", true};

bool step_wanted(const actors::JobContext& job, uint32_t step, const v1::Standing& standing) {
  return formats::evaluate_condition(job.step(step).condition(), job.scope(step, standing)).value();
}

v1::AttemptClosed closed_attempt(const v1::CreateAttempt& order) {
  v1::AttemptClosed closed;
  if (!order.assignment().body().has_outputs()) return closed;
  const actors::JobContext job(order, kSimulatedWorker);
  const auto outputs = formats::evaluate_variables(job.assignment().body().outputs(), job.scope(0, {}));
  for (const auto& [name, value] : outputs.value()) {
    if (value.empty()) continue;
    v1::Variable& output = *closed.add_outputs();
    output.set_name(name);
    output.set_value(value);
  }
  return closed;
}

}  // namespace

void FakeKeeper::accept(entity::EffectCall call) {
  // Effects run on threads of their own, so in any order.
  calls_.insert(calls_.begin() + world_.pick(calls_.size() + 1), std::move(call));
  stir();
}

void FakeKeeper::serve(entity::Kernel& kernel) {
  due_ = Duration::max();
  std::erase_if(calls_, [&](const entity::EffectCall& call) {
    const Outcome outcome = perform(call);
    if (outcome) kernel.finish_effect(call, *outcome);
    return outcome.has_value();
  });
}

void FakeKeeper::hang_up() {
  calls_.clear();
  stir();
}

void FakeKeeper::crash() {
  for (auto& [name, sandbox] : sandboxes) {
    sandbox.lost = true;
    for (const auto& [step, execution] : sandbox.steps) kill(execution, v1::STATUS_UNSPECIFIED);
  }
}

void FakeKeeper::hang(Hang what) {
  hang_ = what;
  stir();
}

void FakeKeeper::remove_unknown(const storage::Reader& store) {
  std::erase_if(sandboxes, [&](const auto& named) {
    if (store.get(entity::keys::entity({"agent", named.first}))) return false;
    for (const auto& [step, execution] : named.second.steps) kill(execution, v1::STATUS_CANCELLED);
    return true;
  });
}

std::vector<FakeKeeper::Execution> FakeKeeper::running() const {
  std::vector<Execution> found;
  std::ranges::copy_if(executions, std::back_inserter(found), [&](const auto& step) { return step.ends > world_.now; });
  return found;
}

FakeKeeper::Outcome FakeKeeper::perform(const entity::EffectCall& call) {
  const entity::Message* request = call.request.get();
  const auto* close = dynamic_cast<const v1::CloseAttempt*>(request);
  const bool needs_keeper = close == nullptr || close->extent() != v1::CloseAttempt::LOG_ONLY;
  if (hang_ == Hang::everything && needs_keeper) return std::nullopt;
  if (const auto* opening = dynamic_cast<const v1::OpenSandbox*>(request)) return open(opening->name());
  if (const auto* removal = dynamic_cast<const v1::RemoveSandbox*>(request)) return remove(removal->name());

  Sandbox removed{.lost = true};
  const auto found = sandboxes.find(std::string(call.owner.id()));
  Sandbox& sandbox = found == sandboxes.end() ? removed : found->second;
  if (const auto* run = dynamic_cast<const v1::RunStep*>(request)) return run_step(*run, call, sandbox);
  if (sandbox.lost && needs_keeper) return std::unexpected(kUnknownOutcome);

  const std::optional<v1::CreateAttempt> order = call.rows().find(actors::kAttemptOrder, "");
  if (!order) return std::unexpected(EffectError{"the attempt has ended", true});
  if (close != nullptr) {
    v1::AttemptClosed closed = closed_attempt(*order);
    if (sandbox.chatty) closed.mutable_log()->set_blob(actors::log_blob(order->offer(), node_));
    return entity::make_body(std::move(closed));
  }

  const auto& stop = dynamic_cast<const v1::StopStep&>(*request);
  if (stop.force() || !step_wanted({*order, kSimulatedWorker}, stop.step(), stop.standing())) {
    sandbox.stopped.insert(stop.step());
    if (sandbox.steps.contains(stop.step())) kill(sandbox.steps[stop.step()], v1::STATUS_CANCELLED);
  }
  return entity::make_body(v1::Done());
}

FakeKeeper::Outcome FakeKeeper::open(const std::string& name) {
  if (hang_ == Hang::spawns) return std::nullopt;
  ++opens;
  if (failing_opens > 0) {
    --failing_opens;
    return std::unexpected(EffectError{"no space left"});
  }
  if (sandboxes[name].lost) return std::unexpected(kUnknownOutcome);
  v1::Sandbox sandbox;
  sandbox.set_name(name);
  return entity::make_body(std::move(sandbox));
}

FakeKeeper::Outcome FakeKeeper::remove(const std::string& name) {
  for (const auto& [step, execution] : sandboxes[name].steps) kill(execution, v1::STATUS_CANCELLED);
  sandboxes.erase(name);
  return entity::make_body(v1::Done());
}

FakeKeeper::Outcome FakeKeeper::run_step(const v1::RunStep& request, const entity::EffectCall& call, Sandbox& sandbox) {
  const bool stopped = sandbox.stopped.contains(request.step());
  if (!sandbox.steps.contains(request.step())) {
    const std::optional<v1::CreateAttempt> order = call.rows().find(actors::kAttemptOrder, "");
    if (sandbox.lost || !order) return std::unexpected(kUnknownOutcome);
    if (!stopped) begin_step(request, *order, sandbox);
  }

  v1::StepResult result;
  v1::Step& step = *result.mutable_step();
  step.set_number(request.step());
  step.set_conclusion(stopped ? v1::STATUS_CANCELLED : v1::STATUS_SKIPPED);
  if (const auto begun = sandbox.steps.find(request.step()); begun != sandbox.steps.end()) {
    const Execution& execution = executions[begun->second];
    if (world_.now < execution.ends) {
      due_ = std::min(due_, execution.ends);
      return std::nullopt;
    }
    if (execution.outcome == v1::STATUS_UNSPECIFIED) return std::unexpected(kUnknownOutcome);
    step.set_conclusion(execution.outcome);
  }
  step.set_outcome(step.conclusion());
  return entity::make_body(std::move(result));
}

void FakeKeeper::begin_step(const v1::RunStep& request, const v1::CreateAttempt& order, Sandbox& sandbox) {
  const actors::JobContext job(order, kSimulatedWorker);
  const formats::Scope scope = job.scope(request.step(), request.standing());
  if (!formats::evaluate_condition(job.step(request.step()).condition(), scope).value()) return;

  const v1::RunFacts& run = order.assignment().run();
  const std::string& spec = order.assignment().spec();
  const std::string leg = formats::to_text(*scope.contexts.find("strategy")->find("job-index"));
  witness_.step_started(
      {node_, order.offer(), request.step(), run.origin().sha(), spec, fmt::format("{}/{}", run.attempt(), leg)});

  const std::string script = formats::evaluate_text(job.step(request.step()).run(), scope).value();
  const bool fails = script.contains("fail") || (script.contains("flaky") && run.attempt() == 1);
  const double seconds = script.starts_with("sleep ") ? std::stod(script.substr(6)) : 0;
  sandbox.chatty = sandbox.chatty || script.contains("chatty");
  check_slots();
  sandbox.steps[request.step()] = executions.size();
  executions.push_back({fmt::format("{}/{}/{}/{}/{}", run.id(), run.attempt(), spec, leg, request.step()),
                        order.offer(), world_.now, world_.now + Duration(static_cast<int64_t>(seconds * 1e6)),
                        fails ? v1::STATUS_FAILURE : v1::STATUS_SUCCESS});
}

void FakeKeeper::check_slots() const {
  const auto busy = std::ranges::count_if(sandboxes, [&](const auto& named) {
    const Sandbox& sandbox = named.second;
    return !sandbox.steps.empty() && executions[sandbox.steps.rbegin()->second].ends > world_.now;
  });
  require(busy < slots, "a step starts while every slot is busy", node_);
}

void FakeKeeper::kill(size_t execution, v1::Status outcome) {
  Execution& step = executions[execution];
  if (step.ends <= world_.now) return;
  step.ends = world_.now;
  step.outcome = outcome;
  stir();
}

}  // namespace troupe::sim

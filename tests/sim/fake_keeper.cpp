#include "tests/sim/fake_keeper.hpp"

#include <fmt/core.h>

#include "actors/attempt/job_context.hpp"
#include "actors/attempt/tables.hpp"
#include "formats/workflow/evaluate.hpp"

namespace troupe::sim {
namespace {

const actors::WorkerFacts kSimulatedWorker{"sim"};

bool step_wanted(const actors::JobContext& job, uint32_t step, const v1::Standing& standing) {
  return formats::evaluate_condition(job.step(step).condition(), job.scope(step, standing)).value();
}

entity::Body closed_attempt(const v1::CreateAttempt& order) {
  const actors::JobContext job(order, kSimulatedWorker);
  const auto outputs = formats::evaluate_variables(job.assignment().body().outputs(), job.scope(0, {}));
  v1::AttemptClosed closed;
  for (const auto& [name, value] : outputs.value()) {
    if (value.empty()) continue;
    v1::Variable& output = *closed.add_outputs();
    output.set_name(name);
    output.set_value(value);
  }
  return entity::make_body(std::move(closed));
}

}  // namespace

bool FakeKeeper::serve(Machine& worker) {
  return std::erase_if(worker.effects, [&](const entity::EffectCall& call) {
           const Outcome outcome = perform(call);
           if (outcome) worker.kernel().finish_effect(call, *outcome);
           return outcome.has_value();
         }) > 0;
}

entity::Duration FakeKeeper::next_due() const {
  entity::Duration due = entity::Duration::max();
  for (const auto& [key, execution] : executions) {
    if (execution.ends > world_.now) due = std::min(due, execution.ends);
  }
  return due;
}

FakeKeeper::Outcome FakeKeeper::perform(const entity::EffectCall& call) {
  const entity::Message* request = call.request.get();
  const auto* close = dynamic_cast<const v1::CloseAttempt*>(request);
  if (frozen && (close == nullptr || close->extent() != v1::CloseAttempt::LOG_ONLY)) return std::nullopt;
  if (const auto* open = dynamic_cast<const v1::OpenSandbox*>(request)) {
    if (failing_opens > 0) {
      --failing_opens;
      return std::unexpected(entity::EffectError{"no space left"});
    }
    sandboxes.insert(open->name());
    v1::Sandbox sandbox;
    sandbox.set_name(open->name());
    return entity::make_body(std::move(sandbox));
  }
  if (const auto* remove = dynamic_cast<const v1::RemoveSandbox*>(request)) {
    sandboxes.erase(remove->name());
    return entity::make_body(v1::Done());
  }

  const std::optional<v1::CreateAttempt> order = call.rows().find(actors::kAttemptOrder, "");
  if (!order) return std::unexpected(entity::EffectError{"the attempt has ended", true});
  if (const auto* run = dynamic_cast<const v1::RunStep*>(request)) return run_step(*run, *order);
  if (const auto* stop = dynamic_cast<const v1::StopStep*>(request)) {
    stop_step(*stop, *order);
    return entity::make_body(v1::Done());
  }
  return closed_attempt(*order);
}

FakeKeeper::Outcome FakeKeeper::run_step(const v1::RunStep& request, const v1::CreateAttempt& order) {
  const std::pair key(order.sandbox().name(), request.step());
  v1::StepResult result;
  v1::Step& step = *result.mutable_step();
  step.set_number(request.step());
  step.set_conclusion(stopped_.contains(key) ? v1::STATUS_CANCELLED : v1::STATUS_SKIPPED);

  if (!executions.contains(key) && !stopped_.contains(key)) {
    const actors::JobContext job(order, kSimulatedWorker);
    if (step_wanted(job, request.step(), request.standing())) {
      const formats::Scope scope = job.scope(request.step(), request.standing());
      const std::string script = formats::evaluate_text(job.step(request.step()).run(), scope).value();
      const v1::RunFacts& run = job.assignment().run();
      const bool fails = script.contains("fail") || (script.contains("flaky") && run.attempt() == 1);
      const double seconds = script.starts_with("sleep ") ? std::stod(script.substr(6)) : 0;
      executions[key] = {
          fmt::format("{}/{}/{}/{}/{}", run.id(), run.attempt(), job.assignment().spec(),
                      formats::to_text(*scope.contexts.find("strategy")->find("job-index")), request.step()),
          world_.now, world_.now + entity::Duration(static_cast<int64_t>(seconds * 1e6)),
          fails ? v1::STATUS_FAILURE : v1::STATUS_SUCCESS};
    }
  }
  if (const auto execution = executions.find(key); execution != executions.end()) {
    if (world_.now < execution->second.ends) return std::nullopt;
    step.set_conclusion(execution->second.outcome);
  }
  step.set_outcome(step.conclusion());
  return entity::make_body(std::move(result));
}

void FakeKeeper::stop_step(const v1::StopStep& request, const v1::CreateAttempt& order) {
  if (!request.force() && step_wanted({order, kSimulatedWorker}, request.step(), request.standing())) return;
  const std::pair key(order.sandbox().name(), request.step());
  stopped_.insert(key);
  const auto execution = executions.find(key);
  if (execution == executions.end() || execution->second.ends <= world_.now) return;
  execution->second.ends = world_.now;
  execution->second.outcome = v1::STATUS_CANCELLED;
}

}  // namespace troupe::sim

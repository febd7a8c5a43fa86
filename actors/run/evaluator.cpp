#include "actors/run/evaluator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/addresses.hpp"
#include "actors/run/contexts.hpp"
#include "actors/wording.hpp"
#include "formats/text.hpp"

namespace troupe::actors {
namespace {

using formats::Value;

// Together with a job's steps, this fits in one turn.
constexpr size_t kMaxNeedsBytes = size_t{1536} << 10;
constexpr size_t kMaxNameBytes = 256;

constexpr std::chrono::milliseconds kDefaultJobTimeout = std::chrono::minutes(360);
constexpr std::chrono::milliseconds kDefaultCancelTimeout = std::chrono::minutes(5);

std::string as_name(std::string_view text) { return formats::to_valid_utf8(formats::shortened(text, kMaxNameBytes)); }

}  // namespace

Evaluated<std::string> Evaluator::run_name() {
  if (!plan().header().has_run_name()) return plan().facts().workflow();
  const auto name = formats::evaluate_text(plan().header().run_name(), scope_with({}));
  if (!name) return located(name.error());
  return formats::trimmed(*name).empty() ? plan().facts().workflow() : as_name(*name);
}

Evaluated<std::optional<Evaluator::Grouping>> Evaluator::run_group() {
  if (!plan().header().has_concurrency()) return std::nullopt;
  return grouping(plan().header().concurrency(), scope_with({}), "run " + state_.view().id());
}

Evaluated<bool> Evaluator::condition(uint32_t spec, const v1::SpecProgress& progress) {
  auto scope = spec_scope(spec);
  if (!scope) return std::unexpected(scope.error());
  scope->success = progress.blocker().empty() && !state_.cancelled();
  scope->failure = progress.ancestor_failed();
  scope->cancelled = state_.cancelled();
  const auto holds = formats::evaluate_condition(focus(spec).spec.condition(), *scope);
  if (!holds) return located(holds.error());
  return *holds;
}

Evaluated<v1::Strategy> Evaluator::strategy(uint32_t spec) {
  const auto scope = spec_scope(spec);
  if (!scope) return std::unexpected(scope.error());
  const v1::Template source = turn_.find(kStrategySources, ordered(spec)).value_or(v1::Template());
  auto strategy = formats::evaluate_strategy(source, *scope);
  if (!strategy) return located(strategy.error());
  return *std::move(strategy);
}

std::string Evaluator::plain_name(const v1::JobSpec& spec) {
  return as_name(spec.name().text().empty() ? spec.id() : spec.name().text());
}

std::string Evaluator::leg_name(LegId id, const v1::SpecProgress& progress, const formats::Leg& leg) {
  const Focus& subject = focus(id.spec);
  if (subject.spec.name().has_interpolated() && subject.needs) {
    const auto name = formats::evaluate_text(subject.spec.name(), scope_with(leg_contexts(id, progress, leg.matrix)));
    if (name && !name->empty()) return as_name(*name);
  }
  return leg.suffix.empty() ? plain_name(subject.spec) : plain_name(subject.spec) + ' ' + leg.suffix;
}

Evaluated<Evaluator::Launch> Evaluator::launch(LegId id, const v1::SpecProgress& progress, const std::string& name) {
  const auto& [index, spec, needs] = focus(id.spec);
  if (!needs) return std::unexpected(needs.error());
  const formats::Scope scope = scope_with(leg_contexts(id, progress, stored_matrix(id)));

  if (const auto written = formats::evaluate_text(spec.name(), scope); !written) return located(written.error());
  const auto labels = formats::evaluate_labels(spec.runs_on(), scope);
  if (!labels) return located(labels.error());
  const auto tolerated = formats::evaluate_flag(spec.continue_on_error(), scope, false);
  if (!tolerated) return located(tolerated.error());
  const auto timeout = formats::evaluate_minutes(spec.timeout_minutes(), scope);
  if (!timeout) return located(timeout.error());
  const auto cancel_timeout = formats::evaluate_minutes(spec.cancel_timeout_minutes(), scope);
  if (!cancel_timeout) return located(cancel_timeout.error());
  const auto group = grouping(spec.concurrency(), scope, fmt::format("job '{}' of run {}", name, state_.view().id()));
  if (!group) return std::unexpected(group.error());

  Launch launch{.continue_on_error = *tolerated};
  v1::CreateJob& order = launch.order;
  order.set_run(state_.view().id());
  order.mutable_key()->set_spec(id.spec);
  order.mutable_key()->set_leg(id.leg);
  order.mutable_key()->set_run_attempt(state_.view().attempt());
  order.mutable_demand()->mutable_labels()->Add(labels->begin(), labels->end());
  *order.mutable_demand()->mutable_exclusions() = spec.exclusions();
  if (spec.has_retry()) *order.mutable_retry() = spec.retry();
  order.mutable_timeouts()->set_job_ms(timeout->value_or(kDefaultJobTimeout).count());
  order.mutable_timeouts()->set_cancel_ms(cancel_timeout->value_or(kDefaultCancelTimeout).count());
  if (!*group) return launch;

  if ((*group)->address == state_.group()) {
    return located({spec.concurrency().line(), spec.concurrency().column(),
                    "the job would wait for ever: its own run holds this concurrency group"});
  }
  order.set_group((*group)->address);
  *order.mutable_join() = (*group)->join;
  return launch;
}

v1::Assignment Evaluator::assignment(LegId id, const v1::SpecProgress& progress) {
  v1::Assignment assignment;
  *assignment.mutable_run() = plan().facts();
  if (plan().header().has_env()) *assignment.mutable_workflow_env() = plan().header().env();
  if (plan().header().has_run_defaults()) *assignment.mutable_workflow_run_defaults() = plan().header().run_defaults();
  assignment.set_spec(progress.id());
  *assignment.mutable_body() = focus(id.spec).spec.body();
  assignment.set_contexts_json(formats::to_json(leg_contexts(id, progress, stored_matrix(id))));
  return assignment;
}

const v1::RunPlan& Evaluator::plan() {
  if (!plan_) {
    plan_ = turn_.get(kPlan, "");
    plan_->mutable_facts()->set_attempt(state_.view().attempt());
  }
  return *plan_;
}

const Evaluator::Focus& Evaluator::focus(uint32_t spec) {
  if (!focus_ || focus_->index != spec) {
    focus_ = {spec, turn_.get(kSpecs, ordered(spec)), Value(Value::Object())};
    // A matrix is often made from an output as large as itself, which its legs should not each carry.
    if (focus_->spec.legs_read_needs()) focus_->needs = needs_context(spec);
  }
  return *focus_;
}

Evaluated<Value> Evaluator::needs_context(uint32_t spec) const {
  const v1::SpecList list = turn_.find(kNeeds, ordered(spec)).value_or(v1::SpecList());
  Value::Object needs;
  size_t bytes = 0;
  for (const uint32_t need : list.specs()) {
    const v1::SpecProgress progress = turn_.get(kProgress, ordered(need));
    const v1::SpecOutputs stored = turn_.find(kOutputs, ordered(need)).value_or(v1::SpecOutputs());
    Value::Object outputs;
    for (const auto& output : stored.outputs()) outputs.set(output.name(), output.value());

    Value::Object entry;
    entry.set("result", status_word(progress.result()));
    entry.set("outputs", std::move(outputs));
    const Value value(std::move(entry));
    bytes += progress.id().size() + formats::to_json(value).size();
    if (bytes > kMaxNeedsBytes)
      return std::unexpected("the results and outputs that it needs are past the limit of 1.5 MiB");
    needs.set(progress.id(), value);
  }
  return Value(std::move(needs));
}

Value Evaluator::stored_matrix(LegId id) const {
  const std::optional<v1::LegMatrix> matrix = turn_.find(kMatrices, id.key());
  return matrix ? formats::parse_json(matrix->json()).value() : Value();
}

Value::Object Evaluator::leg_contexts(LegId id, const v1::SpecProgress& progress, Value matrix) {
  Value::Object strategy;
  strategy.set("fail-fast", progress.fail_fast());
  strategy.set("job-index", static_cast<double>(id.leg));
  strategy.set("job-total", static_cast<double>(progress.legs()));
  strategy.set("max-parallel",
               static_cast<double>(progress.max_parallel() > 0 ? progress.max_parallel() : progress.legs()));

  Value::Object contexts;
  contexts.set("needs", focus(id.spec).needs.value());
  contexts.set("strategy", std::move(strategy));
  contexts.set("matrix", std::move(matrix));
  return contexts;
}

formats::Scope Evaluator::scope_with(const Value::Object& contexts) {
  if (!run_scope_) run_scope_ = run_scope(plan().facts());
  formats::Scope scope = *run_scope_;
  for (const auto& [name, value] : contexts) scope.contexts.set(name, value);
  return scope;
}

Evaluated<formats::Scope> Evaluator::spec_scope(uint32_t spec) {
  const Focus& subject = focus(spec);
  const bool only_here = subject.spec.reads_needs() && !subject.spec.legs_read_needs();
  const Evaluated<Value> needs = only_here ? needs_context(spec) : subject.needs;
  if (!needs) return std::unexpected(needs.error());
  formats::Scope scope = scope_with({});
  scope.contexts.set("needs", *needs);
  return scope;
}

Evaluated<std::optional<Evaluator::Grouping>> Evaluator::grouping(const v1::Template& source,
                                                                  const formats::Scope& scope, std::string title) {
  const auto concurrency = formats::evaluate_concurrency(source, scope);
  if (!concurrency) return located(concurrency.error());
  if (!*concurrency) return std::nullopt;
  const std::string& name = (*concurrency)->group;
  if (name.contains('\0'))
    return located({source.line(), source.column(), "a concurrency group cannot hold a zero byte"});

  Grouping group;
  group.address = group_address(plan().facts().origin().repository(), formats::fold_case(name)).text();
  group.join.set_name(name);
  group.join.set_title(std::move(title));
  group.join.set_cancel_in_progress((*concurrency)->cancel_in_progress);
  group.join.set_queue_max((*concurrency)->queue_max);
  return group;
}

std::unexpected<std::string> Evaluator::located(const formats::Diagnostic& error) {
  return std::unexpected(reason_text(formats::describe(plan().facts().path(), error)));
}

}  // namespace troupe::actors

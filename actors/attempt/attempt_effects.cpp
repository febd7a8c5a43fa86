#include "actors/attempt/attempt_effects.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "actors/attempt/step_run.hpp"
#include "actors/attempt/tables.hpp"
#include "actors/wording.hpp"
#include "formats/workflow/checkout.hpp"
#include "formats/workflow/evaluate.hpp"

namespace troupe::actors {
namespace {

// A log up to this size rides in the journal, which spares its job a sync and a file.
constexpr uint64_t kMaxInlineLogBytes = uint64_t{16} << 10;
constexpr size_t kMaxJobOutputBytes = 1'000'000;

// As on GitHub, an output that is empty or that holds a secret is left out.
void evaluate_outputs(const JobContext& job, const v1::Standing& standing, v1::AttemptClosed& closed) {
  const keeper::Masker masker = masker_of(job);
  const auto outputs = formats::evaluate_variables(job.assignment().body().outputs(), job.scope(0, standing));
  if (!outputs) {
    closed.set_outputs_error(reason_text(masker.mask(job.describe(outputs.error()))));
    return;
  }

  for (const auto& [name, value] : *outputs) {
    if (masker.mask(value) != value) {
      v1::LogEntry& note = *closed.mutable_log()->add_epilogue();
      note.set_kind(v1::LogEntry::NOTE);
      note.set_data(fmt::format("The output {} is left out, because it holds a secret.\n", formats::in_quotes(name)));
    } else if (!value.empty()) {
      v1::Variable& output = *closed.add_outputs();
      output.set_name(formats::to_valid_utf8(name));
      output.set_value(formats::to_valid_utf8(value));
    }
  }
  if (closed.ByteSizeLong() > kMaxJobOutputBytes) {
    closed.Clear();
    closed.set_outputs_error("its outputs are past the limit of 1 MB");
  }
}

}  // namespace

void AttemptEffects::add_to(entity::Effects& effects) {
  effects.add<v1::RunStep>(std::bind_front(&AttemptEffects::run_step, this));
  effects.add<v1::StopStep>(std::bind_front(&AttemptEffects::stop_step, this));
  effects.add<v1::CloseAttempt>(std::bind_front(&AttemptEffects::close, this));
}

EffectResult<v1::StepResult> AttemptEffects::run_step(const v1::RunStep& request, const EffectCall& call) {
  auto job = context_after(request.step() - 1, call);
  if (!job) return std::unexpected(job.error());
  shipper_.follow(job->offer(), keeper_.log_path(job->sandbox().name()));
  if (formats::is_checkout(job->step(request.step()).uses())) {
    const auto fetched = supplies_.fetch_snapshot(job->assignment().run().origin().snapshot());
    if (!fetched) return std::unexpected(fetched.error());
  }
  auto result = StepRun(*job, request.step(), request.standing(), keeper_).run(call.repeated, blobs_);
  if (result) {
    const std::scoped_lock lock(mutex_);
    kept_.insert_or_assign(call.owner.text(), *std::move(job));
  }
  return result;
}

EffectResult<v1::Done> AttemptEffects::stop_step(const v1::StopStep& request, const EffectCall& call) {
  const std::optional<v1::CreateAttempt> order = call.rows().find(kAttemptOrder, "");
  if (!order) return v1::Done();
  if (!request.force()) {
    auto job = context_after(request.step() - 1, call);
    if (job && StepRun(*job, request.step(), request.standing(), keeper_).wanted().value_or(false)) return v1::Done();
  }

  v1::KeeperRequest stop;
  stop.mutable_stop()->set_operation(request.step());
  stop.mutable_stop()->set_force(request.force());
  if (const auto reply = call_keeper(keeper_, order->sandbox(), std::move(stop)); !reply) {
    return std::unexpected(reply.error());
  }
  return v1::Done();
}

EffectResult<v1::AttemptClosed> AttemptEffects::close(const v1::CloseAttempt& request, const EffectCall& call) {
  const std::optional<v1::CreateAttempt> order = call.rows().find(kAttemptOrder, "");
  if (!order) return std::unexpected(EffectError{"the attempt has ended", true});

  v1::AttemptClosed closed;
  if (order->assignment().body().has_outputs() && request.extent() == v1::CloseAttempt::ALL) {
    const auto job = context_after(request.ended_steps(), call);
    if (!job && !job.error().permanent) return std::unexpected(job.error());
    job ? evaluate_outputs(*job, request.standing(), closed)
        : closed.set_outputs_error("its outputs were lost: " + job.error().message);
  }
  {
    const std::scoped_lock lock(mutex_);
    kept_.erase(call.owner.text());
  }
  if (request.extent() != v1::CloseAttempt::LOG_ONLY) {
    v1::KeeperRequest close;
    close.mutable_close();
    const auto reply = call_keeper(keeper_, order->sandbox(), std::move(close));
    if (!reply) return std::unexpected(reply.error());
    if (!reply->done()) {
      v1::LogEntry& mark = *closed.mutable_log()->add_epilogue();
      mark.set_kind(v1::LogEntry::CUT);
      mark.set_data("The log could not be written, as on a full disk. Later output is dropped.\n");
    }
  }
  if (auto stored = store_log(*order, *closed.mutable_log()); !stored) return std::unexpected(stored.error());
  return closed;
}

EffectResult<JobContext> AttemptEffects::context_after(uint32_t steps, const EffectCall& call) {
  if (std::optional<JobContext> kept = take_kept(steps, call)) return *std::move(kept);

  const entity::Rows rows = call.rows();
  std::optional<v1::CreateAttempt> order = rows.find(kAttemptOrder, "");
  if (!order) return std::unexpected(EffectError{"the attempt has ended", true});
  const auto secrets = supplies_.secrets(*order);
  if (!secrets) return std::unexpected(secrets.error());
  JobContext job(*std::move(order), worker_, *secrets);
  for (uint32_t number = 1; number <= steps; ++number) {
    const v1::StepResult ended = rows.get(kStepResults, entity::ordered(number));
    if (ended.has_process()) {
      v1::KeeperRequest request;
      request.mutable_attach()->set_operation(number);
      const auto reply = call_keeper(keeper_, job.sandbox(), std::move(request));
      if (!reply) return std::unexpected(reply.error());
      std::ignore = job.absorb(number, reply->result(), ended.insecure_commands());
    }
    job.end_step(ended.step());
  }
  return job;
}

std::optional<JobContext> AttemptEffects::take_kept(uint32_t steps, const EffectCall& call) {
  const std::scoped_lock lock(mutex_);
  const auto kept = kept_.find(call.owner.text());
  if (kept == kept_.end() || kept->second.ended_steps() != steps) return std::nullopt;
  return std::move(kept_.extract(kept).mapped());
}

EffectResult<void> AttemptEffects::store_log(const v1::CreateAttempt& order, v1::LogLocation& location) {
  shipper_.forget(order.offer());
  const std::filesystem::path path = keeper_.log_path(order.sandbox().name());
  // A machine that lost power may have lost the whole spool.
  if (!std::filesystem::exists(path)) return {};

  const storage::File spool(path, O_RDONLY);
  if (const uint64_t size = spool.size(); size <= kMaxInlineLogBytes) {
    location.set_records(spool.read(0, size));
    return {};
  }
  const auto blob = supplies_.store_log(order.offer(), path);
  if (!blob) return std::unexpected(blob.error());
  location.set_blob(*blob);
  return {};
}

}  // namespace troupe::actors

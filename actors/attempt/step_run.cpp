#include "actors/attempt/step_run.hpp"

#include <fmt/core.h>

#include "actors/attempt/step_process.hpp"
#include "actors/wording.hpp"
#include "formats/workflow/evaluate.hpp"

namespace troupe::actors {
namespace {

constexpr size_t kMaxStepNameBytes = 256;
constexpr size_t kMaxSummaryBytes = size_t{1} << 20;
constexpr int kMaxAnnotationProperties = 8;

std::expected<std::string, std::string> hash_in_sandbox(keeper::Client& keeper, const JobContext& job,
                                                        const std::vector<std::string>& patterns) {
  v1::KeeperRequest request;
  request.mutable_hash()->set_workspace(job.workspace());
  request.mutable_hash()->mutable_patterns()->Add(patterns.begin(), patterns.end());
  const auto reply = call_keeper(keeper, job.sandbox(), std::move(request));
  if (!reply) return std::unexpected(reply.error().message);
  return reply->digest();
}

}  // namespace

keeper::Masker masker_of(const JobContext& job) {
  keeper::Masker masker;
  for (const std::string& secret : job.masks()) masker.add(secret);
  return masker;
}

StepRun::StepRun(JobContext& job, uint32_t number, const v1::Standing& standing, keeper::Client& keeper)
    : job_(job), number_(number), standing_(standing), keeper_(keeper), scope_(job.scope(number, standing)) {
  const auto hash_files = [this](const auto& patterns) { return hash_in_sandbox(keeper_, job_, patterns); };
  scope_.hash_files = hash_files;

  // A step's `env` is evaluated first, and the rest of the step sees it.
  auto env = formats::evaluate_variables(job.step(number).env(), scope_);
  if (!env) {
    env_ = std::unexpected(job.describe(env.error()));
  } else if (!env->empty()) {
    env_ = *std::move(env);
    scope_ = job.scope(number, standing, *env_);
    scope_.hash_files = hash_files;
  }
}

std::expected<bool, std::string> StepRun::wanted() const {
  const auto holds = formats::evaluate_condition(job_.step(number_).condition(), scope_);
  if (!holds) return std::unexpected(job_.describe(holds.error()));
  return *holds;
}

EffectResult<v1::StepResult> StepRun::run(bool repeated, const storage::BlobStore& blobs) {
  step_.set_number(number_);
  step_.set_outcome(v1::STATUS_SKIPPED);
  name_ = step_name(job_, number_, scope_).value_or(written_step_name(job_.step(number_)));

  const auto result = process(repeated, blobs);
  if (!result) return std::unexpected(result.error());
  if (*result) judge(**result);
  tolerate();

  const keeper::Masker masker = masker_of(job_);
  step_.set_name(formats::to_valid_utf8(formats::shortened(masker.mask(name_), kMaxStepNameBytes)));
  step_.set_reason(reason_text(masker.mask(reason_)));
  if (*result) describe(**result, masker);
  if (!reason_.empty()) {
    if (const auto logged = log_failure(!*result); !logged) return std::unexpected(logged.error());
  }
  job_.end_step(step_);

  v1::StepResult answer;
  answer.set_has_process(result->has_value());
  answer.set_insecure_commands(JobContext::allows_insecure_commands(scope_));
  *answer.mutable_step() = std::move(step_);
  return answer;
}

// Nothing if the step is skipped or fails before it starts.
EffectResult<std::optional<v1::ProcessResult>> StepRun::process(bool repeated, const storage::BlobStore& blobs) {
  v1::KeeperRequest request;
  if (repeated) {
    // The keeper is asked first, because a step that has run may have changed what its own `if` says.
    request.mutable_attach()->set_operation(number_);
    auto reply = call_keeper(keeper_, job_.sandbox(), request);
    if (!reply) return std::unexpected(reply.error());
    if (reply->has_result()) return std::move(*reply->mutable_result());
  }

  const auto unstarted = [this](std::string reason) {
    fail(std::move(reason));
    return std::nullopt;
  };
  if (!job_.setup_error().empty()) return number_ == 1 ? unstarted(job_.setup_error()) : std::nullopt;
  const auto holds = wanted();
  undecided_ = !holds;
  if (!holds) return unstarted(holds.error());
  if (!*holds) return std::nullopt;
  if (!env_) return unstarted(env_.error());
  if (const auto name = step_name(job_, number_, scope_); !name) return unstarted(name.error());
  auto start = step_process(job_, number_, scope_, *env_, blobs);
  if (!start) return unstarted(start.error());

  v1::LogWrite preamble = heading();
  preamble.mutable_records()->MergeFrom(start->preamble().records());
  *start->mutable_preamble() = std::move(preamble);
  *request.mutable_start() = *std::move(start);
  auto reply = call_keeper(keeper_, job_.sandbox(), std::move(request));
  if (!reply) return std::unexpected(reply.error());
  job_.set_keeper_has_masks();
  return std::move(*reply->mutable_result());
}

void StepRun::judge(const v1::ProcessResult& result) {
  const auto absorbed = job_.absorb(number_, result, JobContext::allows_insecure_commands(scope_));
  step_.set_outcome(v1::STATUS_SUCCESS);
  if (result.ending() == v1::ProcessResult::STOPPED) {
    step_.set_outcome(v1::STATUS_CANCELLED);
    reason_ = "it was cancelled";
  } else if (result.ending() == v1::ProcessResult::TIMED_OUT) {
    fail("it ran past its timeout-minutes");
  } else if (!result.error().empty()) {
    fail(result.error());
  } else if (result.exit_code() != 0) {
    fail(fmt::format("exit code {}", result.exit_code()));
  } else if (!absorbed) {
    fail(absorbed.error());
  }
}

void StepRun::fail(std::string reason) {
  step_.set_outcome(v1::STATUS_FAILURE);
  reason_ = std::move(reason);
}

void StepRun::tolerate() {
  step_.set_conclusion(step_.outcome());
  if (step_.outcome() != v1::STATUS_FAILURE || undecided_ || !job_.setup_error().empty()) return;
  const auto tolerated = formats::evaluate_flag(job_.step(number_).continue_on_error(), scope_, false);
  if (!tolerated) reason_ += "; " + job_.describe(tolerated.error());
  if (tolerated.value_or(false)) step_.set_conclusion(v1::STATUS_SUCCESS);
}

void StepRun::describe(const v1::ProcessResult& result, const keeper::Masker& masker) {
  step_.set_exit_code(result.exit_code());
  step_.set_started_unix_ms(result.started_unix_ms());
  step_.set_ended_unix_ms(result.ended_unix_ms());
  for (const v1::SandboxFile& file : result.files()) {
    if (file.name() != JobContext::step_file(number_, "step_summary")) continue;
    step_.set_summary(formats::shortened(formats::to_valid_utf8(masker.mask(file.content())), kMaxSummaryBytes));
  }

  for (const v1::WorkflowCommand& command : result.commands()) {
    if (command.name() != "error" && command.name() != "warning" && command.name() != "notice") continue;
    v1::Annotation& annotation = *step_.add_annotations();
    annotation.set_level(command.name());
    annotation.set_message(reason_text(masker.mask(command.value())));
    for (int i = 0; i < std::min(command.properties_size(), kMaxAnnotationProperties); ++i) {
      v1::Variable& property = *annotation.add_properties();
      property.set_name(reason_text(masker.mask(command.properties(i).name())));
      property.set_value(reason_text(masker.mask(command.properties(i).value())));
    }
  }
}

// The keeper learns the masks that steps add by itself, but not the secrets.
v1::LogWrite StepRun::heading() const {
  v1::LogWrite write;
  write.set_key(fmt::format("step-{}", number_));
  if (!job_.keeper_has_masks()) write.mutable_masks()->Add(job_.masks().begin(), job_.masks().end());
  add_record(write, v1::LogRecord::STEP, number_, name_);
  return write;
}

EffectResult<void> StepRun::log_failure(bool with_heading) {
  v1::KeeperRequest request;
  v1::LogWrite& write = *request.mutable_write();
  if (with_heading) write = heading();
  write.set_key(fmt::format("failure-{}", number_));
  add_record(write, v1::LogRecord::ERROR, number_, step_.reason() + '\n');
  if (const auto reply = call_keeper(keeper_, job_.sandbox(), std::move(request)); !reply) {
    return std::unexpected(reply.error());
  }
  return {};
}

}  // namespace troupe::actors

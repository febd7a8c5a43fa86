#pragma once

#include <optional>
#include <string>

#include "actors/agent/keeper_calls.hpp"
#include "actors/attempt/job_context.hpp"
#include "runtime/keeper/masker.hpp"
#include "storage/blob_store.hpp"

namespace troupe::actors {

// One try at one step, from its `if` to its result. This is the only step logic; a backend provides the keeper.
class StepRun {
 public:
  StepRun(JobContext& job, uint32_t number, const v1::Standing& standing, keeper::Client& keeper);

  // Whether the step's `if` holds.
  std::expected<bool, std::string> wanted() const;

  // Blocks until the step has ended, and leaves `job` ready for the next. When `repeated`, the step may be running.
  EffectResult<v1::StepResult> run(bool repeated, const storage::BlobStore& blobs);

 private:
  EffectResult<std::optional<v1::ProcessResult>> process(bool repeated, const storage::BlobStore& blobs);
  void judge(const v1::ProcessResult& result);
  void describe(const v1::ProcessResult& result, const keeper::Masker& masker);
  void fail(std::string reason);
  void tolerate();
  v1::LogWrite heading() const;
  EffectResult<void> log_failure(bool with_heading);

  JobContext& job_;
  const uint32_t number_;
  const v1::Standing standing_;
  keeper::Client& keeper_;
  std::expected<Variables, std::string> env_;
  formats::Scope scope_;
  std::string name_;  // These two are not yet masked.
  std::string reason_;
  v1::Step step_;
  bool undecided_ = false;  // Its `if` cannot be evaluated, which continue-on-error does not excuse.
};

keeper::Masker masker_of(const JobContext& job);

}  // namespace troupe::actors

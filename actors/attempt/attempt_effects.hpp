#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

#include "actors/agent/keeper_calls.hpp"
#include "actors/attempt/job_context.hpp"
#include "actors/attempt/log_shipper.hpp"
#include "actors/attempt/supplies.hpp"

namespace troupe::actors {

// RunStep, StopStep and CloseAttempt. Safe to call from any thread.
class AttemptEffects {
 public:
  AttemptEffects(WorkerFacts worker, keeper::Client& keeper, const storage::BlobStore& blobs, Supplies& supplies,
                 LogShipper& shipper)
      : worker_(std::move(worker)), keeper_(keeper), blobs_(blobs), supplies_(supplies), shipper_(shipper) {}

  // This object must outlive `effects`.
  void add_to(entity::Effects& effects);

 private:
  EffectResult<v1::StepResult> run_step(const v1::RunStep& request, const EffectCall& call);
  EffectResult<v1::Done> stop_step(const v1::StopStep& request, const EffectCall& call);
  EffectResult<v1::AttemptClosed> close(const v1::CloseAttempt& request, const EffectCall& call);

  // The context as that many steps left it: the one that the last step kept, or else built from the keeper's results.
  EffectResult<JobContext> context_after(uint32_t steps, const EffectCall& call);
  std::optional<JobContext> take_kept(uint32_t steps, const EffectCall& call);
  EffectResult<void> store_log(const v1::CreateAttempt& order, v1::LogLocation& location);

  const WorkerFacts worker_;
  keeper::Client& keeper_;
  const storage::BlobStore& blobs_;
  Supplies& supplies_;
  LogShipper& shipper_;

  std::mutex mutex_;
  std::unordered_map<std::string, JobContext> kept_;  // By attempt, from the end of a step until the next effect.
};

}  // namespace troupe::actors

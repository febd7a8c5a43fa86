#pragma once

#include <array>
#include <expected>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "formats/diagnostic.hpp"
#include "formats/expression/expression.hpp"
#include "proto/keeper.pb.h"
#include "proto/worker.pb.h"

namespace troupe::actors {

using Variables = std::vector<std::pair<std::string, std::string>>;
using Environment = std::map<std::string, std::string>;

#ifdef __aarch64__
inline constexpr std::string_view kRunnerArch = "ARM64";
#else
inline constexpr std::string_view kRunnerArch = "X64";
#endif

// What a worker adds to every job.
struct WorkerFacts {
  std::string name;
  // What a job's environment starts from. HOME and USER are the sandbox's unless they are set here.
  Environment environment;
};

// The files through which a step talks to the runner, by their key in the `github` context.
inline constexpr std::array<std::string_view, 5> kStepFiles{"env", "output", "path", "state", "step_summary"};

// What the steps of one attempt see: its contexts and its environment, as the steps so far have left them.
// It holds secrets, so it lives in memory only, and is built again from the keeper's results after a restart.
// Copies are cheap and independent.
class JobContext {
 public:
  JobContext(v1::CreateAttempt order, const WorkerFacts& worker, const Variables& secrets = {});

  uint64_t offer() const { return fixed_->order.offer(); }
  const v1::Assignment& assignment() const { return fixed_->order.assignment(); }
  const v1::Sandbox& sandbox() const { return fixed_->order.sandbox(); }
  const v1::StepSpec& step(uint32_t number) const { return assignment().body().steps(static_cast<int>(number) - 1); }
  const std::string& workspace() const { return fixed_->workspace; }
  static std::string tool_cache(const v1::Sandbox& sandbox) { return sandbox.work() + "/_tool"; }
  // Where a process finds the file that it was started with under this name.
  std::string file_path(std::string_view name) const { return sandbox().files() + '/' + std::string(name); }
  static std::string step_file(uint32_t step, std::string_view kind);
  static constexpr std::string_view kEventFile = "event.json";
  std::string event_json() const;

  // Why the workflow's or the job's `env` or `defaults` cannot be evaluated. Then no step runs.
  const std::string& setup_error() const { return setup_error_; }
  // A key of `defaults.run`, or nothing.
  std::string run_default(const std::string& key) const;
  std::string describe(const formats::Diagnostic& error) const;

  // For step `number` with its own `env` or, with 0, for the job's outputs.
  formats::Scope scope(uint32_t number, const v1::Standing& standing, const Variables& step_env = {}) const;
  Environment environment(uint32_t number, const Variables& step_env) const;

  // Whether a step with this scope may use set-env and add-path.
  static bool allows_insecure_commands(const formats::Scope& scope);
  // Takes in a step's files and commands. An error fails the step.
  std::expected<void, std::string> absorb(uint32_t number, const v1::ProcessResult& result, bool insecure_allowed);
  // Ends the step in hand, whether or not it ran.
  void end_step(const v1::Step& step);
  uint32_t ended_steps() const { return ended_steps_; }
  bool ran_a_process() const { return ran_a_process_; }

  const std::vector<std::string>& masks() const { return masks_; }
  // Whether the keeper has had the secrets from this context. One that was built again may hold newer values.
  bool keeper_has_masks() const { return keeper_has_masks_; }
  void set_keeper_has_masks() { keeper_has_masks_ = true; }

 private:
  struct Fixed {
    v1::CreateAttempt order;
    const WorkerFacts& worker;
    std::string workspace;
    formats::Scope scope;
  };

  static std::shared_ptr<const Fixed> fix(v1::CreateAttempt order, const WorkerFacts& worker, const Variables& secrets);
  formats::Value github(uint32_t number) const;
  std::expected<void, std::string> absorb(const v1::WorkflowCommand& command, bool insecure_allowed);
  void set_variable(const std::string& name, std::string value);
  void add_path(const std::string& directory);

  std::shared_ptr<const Fixed> fixed_;
  std::string setup_error_;
  Environment run_defaults_;
  Environment env_;
  std::vector<std::string> paths_;  // The last is searched first.
  std::vector<std::string> masks_;
  formats::Value::Object steps_;
  formats::Value::Object outputs_;  // Of the step in hand.
  uint32_t ended_steps_ = 0;
  bool ran_a_process_ = false;
  bool keeper_has_masks_ = false;
};

}  // namespace troupe::actors

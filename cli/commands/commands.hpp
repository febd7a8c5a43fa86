// Every command, with its options as the command line leaves them. Each prints its own results and errors.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/failure.hpp"

namespace troupe::cli {

struct GlobalOptions {
  std::string profile;
  bool json = false;
};

// What `run` and `submit` share.
struct WorkflowOptions {
  std::string file;
  std::vector<std::string> jobs;
  std::string event;
  std::vector<std::string> inputs;  // NAME=VALUE
  std::vector<std::string> vars;    // NAME=VALUE
};

struct EvalOptions {
  std::string expression;
  std::string contexts_file;
};

struct RunOptions {
  WorkflowOptions workflow;
  std::optional<uint32_t> slots;
  std::vector<std::string> secrets;  // Names of environment variables.
  std::string backend = "process";
  bool check = false;
};

struct SubmitOptions {
  WorkflowOptions workflow;
  bool wait = false;
};

struct RerunOptions {
  std::string run;
  bool all = false;
  bool wait = false;
};

struct LogsOptions {
  std::string run;
  std::string job;
  bool follow = false;
  bool raw = false;
  std::optional<uint32_t> attempt;
};

// check.cpp
Exit check_files(const GlobalOptions& global, const std::vector<std::string>& paths);
Exit evaluate(const EvalOptions& options);

// run.cpp
Exit run_here(const GlobalOptions& global, const RunOptions& options);

// submit.cpp
Exit submit(const GlobalOptions& global, const SubmitOptions& options);
Exit wait_for_run(const GlobalOptions& global, const std::string& run);
Exit cancel(const GlobalOptions& global, const std::string& run, bool force);
Exit rerun(const GlobalOptions& global, const RerunOptions& options);

// status.cpp
Exit show_status(const GlobalOptions& global, const std::string& run, const std::string& job);
Exit list_runs(const GlobalOptions& global, uint32_t limit);

// logs.cpp
Exit show_logs(const GlobalOptions& global, const LogsOptions& options);

// actor.cpp
Exit list_actors(const GlobalOptions& global, const std::string& kind);
Exit show_actor(const GlobalOptions& global, const std::string& address);
Exit list_dead_letters(const GlobalOptions& global);
Exit retry_dead_letter(const GlobalOptions& global, const std::string& id);
Exit drop_dead_letter(const GlobalOptions& global, const std::string& id);

}  // namespace troupe::cli

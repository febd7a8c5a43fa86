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
  std::optional<uint32_t> job_attempt;
};

struct StatusOptions {
  std::string run;
  std::string job;
  std::optional<uint32_t> job_attempt;
};

struct TokenOptions {
  std::string role;          // coordinator or worker
  uint64_t lifetime_ms = 0;  // 0 for the cluster's setting.
};

struct CollectOptions {
  std::string file;
  std::vector<std::string> nodes;
  uint32_t timeout_ms = 0;  // 0 for the cluster's default.
};

struct SecretOptions {
  std::string name;
  std::string scope;
};

struct NodeOptions;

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
Exit show_status(const GlobalOptions& global, const StatusOptions& options);
Exit list_runs(const GlobalOptions& global, uint32_t limit);

// logs.cpp
Exit show_logs(const GlobalOptions& global, const LogsOptions& options);

// actor.cpp
Exit list_actors(const GlobalOptions& global, const std::string& kind, const std::string& node);
Exit show_actor(const GlobalOptions& global, const std::string& address, const std::string& node);
Exit list_dead_letters(const GlobalOptions& global);
Exit retry_dead_letter(const GlobalOptions& global, const std::string& id);
Exit drop_dead_letter(const GlobalOptions& global, const std::string& id);

// node.cpp
Exit start_node(NodeOptions options, const std::optional<std::string>& join);

// token.cpp
Exit create_token(const GlobalOptions& global, const TokenOptions& options);
Exit list_tokens(const GlobalOptions& global);
Exit revoke_token(const GlobalOptions& global, const std::string& id);

// peer.cpp
Exit list_peers(const GlobalOptions& global);
Exit drain_peer(const GlobalOptions& global, const std::string& name, bool wait);
Exit resume_peer(const GlobalOptions& global, const std::string& name);
Exit forget_peer(const GlobalOptions& global, const std::string& name);
Exit remove_peer(const GlobalOptions& global, const std::string& name);
Exit revoke_peer(const GlobalOptions& global, const std::string& name);

// cluster.cpp
Exit show_cluster(const GlobalOptions& global);
Exit hand_over(const GlobalOptions& global, const std::string& to);
Exit pause_cluster(const GlobalOptions& global, bool paused);
Exit collect_logs(const GlobalOptions& global, const CollectOptions& options);

// settings.cpp
Exit list_settings(const GlobalOptions& global);
Exit set_settings(const GlobalOptions& global, const std::vector<std::string>& assignments);
Exit reset_settings(const GlobalOptions& global, const std::vector<std::string>& names);
Exit reload_config(const GlobalOptions& global, const std::vector<std::string>& nodes);

// secret.cpp
Exit set_secret(const GlobalOptions& global, const SecretOptions& options);
Exit list_secrets(const GlobalOptions& global);
Exit delete_secret(const GlobalOptions& global, const SecretOptions& options);
Exit rotate_keys(const GlobalOptions& global, bool all);

// profile.cpp
Exit rotate_profile(const GlobalOptions& global);

// backup.cpp
Exit create_recovery_key(const GlobalOptions& global, const std::string& path);
Exit create_backup(const GlobalOptions& global, const std::string& path);

}  // namespace troupe::cli

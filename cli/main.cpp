// The command line. Only this file includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <limits>
#include <map>
#include <utility>

#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/node/node.hpp"
#include "cli/tuning.hpp"
#include "formats/settings/duration.hpp"
#include "formats/text.hpp"

namespace troupe::cli {
namespace {

// Protobuf carries only UTF-8.
CLI::Validator is_text() {
  return {[](const std::string& text) { return formats::to_valid_utf8(text) == text ? "" : "must be valid UTF-8"; },
          ""};
}

CLI::Validator is_assignment() {
  return {[](const std::string& text) { return text.contains('=') && text[0] != '=' ? "" : "must be NAME=VALUE"; }, ""};
}

CLI::Validator at_least(uint32_t minimum) {
  return CLI::Range(minimum, std::numeric_limits<uint32_t>::max()).description("");
}

CLI::Option* add_text(CLI::App& command, const char* name, std::string& text, const char* help) {
  return command.add_option(name, text, help)->type_name("")->check(is_text());
}

// An option that may be given many times, with one value each time.
CLI::Option* add_list(CLI::App& command, const char* name, std::vector<std::string>& values, const char* help) {
  return command.add_option(name, values, help)->allow_extra_args(false)->check(is_text());
}

// Any bytes, and no quotes are stripped from them.
CLI::Option* add_path(CLI::App& command, const char* name, std::filesystem::path& path, const char* help) {
  return command.add_option_function<std::string>(name, [&path](const std::string& text) { path = text; }, help);
}

template <typename Milliseconds>
void add_duration(CLI::App& command, const char* name, Milliseconds& milliseconds, const char* help) {
  const auto assign = [name, &milliseconds](const std::string& text) {
    const auto duration = formats::parse_duration(text);
    if (!duration) throw CLI::ValidationError(name, duration.error());
    if (duration->count() == 0) throw CLI::ValidationError(name, "must be more than 0");
    if (!std::in_range<Milliseconds>(duration->count())) throw CLI::ValidationError(name, "is too long");
    milliseconds = static_cast<Milliseconds>(duration->count());
  };
  command.add_option_function<std::string>(name, assign, help)->type_name("DURATION");
}

CLI::Option* add_job_attempt(CLI::App& command, std::optional<uint32_t>& attempt) {
  return command.add_option("--job-attempt", attempt, "An earlier attempt of a job that was retried")
      ->type_name("N")
      ->check(at_least(1));
}

void add_workflow_options(CLI::App& command, WorkflowOptions& options) {
  command.add_option("FILE", options.file, "A GitHub Actions workflow")->type_name("")->required();
  add_list(command, "--job", options.jobs, "Run only this job and those it needs")->type_name("ID");
  add_text(command, "--event", options.event, "The event that starts the run")->type_name("NAME");
  add_list(command, "--input", options.inputs, "Set a dispatch input")->type_name("K=V")->check(is_assignment());
  add_list(command, "--var", options.vars, "Set a variable of `vars`")->type_name("K=V")->check(is_assignment());
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "troupe " TROUPE_VERSION, "Print the version");
    app_.require_subcommand(0, 1);
    app_.footer("Exit codes: 0 done and good, 1 failed or refused, 2 bad usage or file, 3 cluster not reached.");
    add_profile(app_);
    add_json(app_);
    declare_local_commands();
    declare_node();
    declare_run_commands();
    declare_views();
    declare_tokens();
    declare_peers();
    declare_cluster();
    declare_settings();
    declare_secrets();
    declare_backups();
    declare_inspection();
  }

  Exit execute(int count, char** words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return Exit::kSuccess;
    } catch (const CLI::ParseError& error) {
      return report({Exit::kUsage, std::string(error.what()) + "\nRun it with --help to see the usage."});
    }
    const CLI::App* chosen = &app_;
    while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
    if (actions_.contains(chosen)) return actions_.at(chosen)();
    Console().err(app_.help());
    return Exit::kUsage;
  }

 private:
  void add_profile(CLI::App& command) {
    command.add_option("--profile", global_.profile, "The cluster's profile; by default $TROUPE_PROFILE")
        ->type_name("FILE");
  }

  void add_json(CLI::App& command) { command.add_flag("--json", global_.json, "Print JSON"); }

  CLI::App& add_action(CLI::App& parent, const char* name, const char* help, std::function<Exit()> action) {
    CLI::App& command = *parent.add_subcommand(name, help);
    command.footer("");
    actions_[&command] = std::move(action);
    return command;
  }

  CLI::App& add_command(CLI::App& parent, const char* name, const char* help, std::function<Exit()> action) {
    CLI::App& command = add_action(parent, name, help, std::move(action));
    add_json(command);
    return command;
  }

  CLI::App& add_cluster_command(CLI::App& parent, const char* name, const char* help, std::function<Exit()> action) {
    CLI::App& command = add_command(parent, name, help, std::move(action));
    add_profile(command);
    return command;
  }

  CLI::App& add_group(const char* name, const char* help) {
    CLI::App& group = *app_.add_subcommand(name, help);
    group.footer("");
    add_profile(group);
    return group;
  }

  void declare_local_commands() {
    auto& check = add_command(app_, "check", "Validate workflows and node configs",
                              [this] { return check_files(global_, files_); });
    check.add_option("FILE", files_, "The files to check")->type_name("")->required();

    auto& eval = add_command(app_, "eval", "Evaluate an expression", [this] { return evaluate(eval_); });
    eval.add_option("EXPR", eval_.expression, "The expression, without ${{ }}")->type_name("")->required();
    eval.add_option("--contexts", eval_.contexts_file, "A JSON object of contexts")->type_name("FILE");

    auto& run = add_command(app_, "run", "Run a workflow on this machine", [this] { return run_here(global_, run_); });
    add_workflow_options(run, run_.workflow);
    run.add_option("--slots", run_.slots, "How many jobs run at once")->type_name("N")->check(at_least(1));
    add_list(run, "--secret", run_.secrets, "Take a secret from this environment variable")->type_name("NAME");
    add_text(run, "--backend", run_.backend, "Where jobs run: process")->type_name("NAME");
    run.add_flag("--check", run_.check, "Not available yet");
  }

  void declare_node() {
    auto& node = add_action(app_, "node", "Run a node in the foreground", [this] { return start_node(node_, join_); });
    add_path(node, "--data-dir", node_.data_dir, "Where the node keeps its state")->type_name("DIR")->required();
    add_text(node, "--listen", node_.listen, "The address of the API; a worker needs none")->type_name("HOST:PORT");
    add_text(node, "--name", node_.name, "The node's name")->type_name("NAME");
    node.add_option("--slots", node_.slots, "How many jobs run at once; 0 for none")
        ->type_name("N")
        ->check(at_least(0));
    add_list(node, "--label", node_.labels, "A label that `runs-on` may ask for")->type_name("LABEL");
    add_path(node, "--config", node_.config, "The node's config, in YAML")->type_name("FILE");
    node.add_option_function<std::string>(
            "--join", [this](const std::string& token) { join_ = token; },
            "Join a cluster; - reads the token from standard input")
        ->type_name("TOKEN");
  }

  void declare_run_commands() {
    auto& start = add_cluster_command(app_, "submit", "Start a run on the cluster and print its id",
                                      [this] { return submit(global_, submit_); });
    add_workflow_options(start, submit_.workflow);
    start.add_flag("--wait", submit_.wait, "Wait for the run, and exit 0 only if it succeeds");

    auto& wait = add_cluster_command(app_, "wait", "Wait for a run, and exit 0 only if it succeeds",
                                     [this] { return wait_for_run(global_, id_); });
    add_text(wait, "RUN", id_, "The run's id")->required();

    auto& stop = add_cluster_command(app_, "cancel", "Cancel a run", [this] { return cancel(global_, id_, force_); });
    add_text(stop, "RUN", id_, "The run's id")->required();
    stop.add_flag("--force", force_, "Kill its jobs at once, and run nothing more");

    auto& again = add_cluster_command(app_, "rerun", "Run the failed and cancelled jobs of a run again",
                                      [this] { return rerun(global_, rerun_); });
    add_text(again, "RUN", rerun_.run, "The run's id")->required();
    again.add_flag("--all", rerun_.all, "Run every job again");
    again.add_flag("--wait", rerun_.wait, "Wait for the run, and exit 0 only if it succeeds");
  }

  void declare_views() {
    auto& runs =
        add_cluster_command(app_, "runs", "List the latest runs", [this] { return list_runs(global_, limit_); });
    runs.add_option("--limit", limit_, "How many; by default 20")->type_name("N")->check(at_least(1));

    auto& status = add_cluster_command(app_, "status", "Show a run's jobs, or a job's steps",
                                       [this] { return show_status(global_, status_); });
    add_text(status, "RUN", status_.run, "The run's id")->required();
    CLI::Option* job = add_text(status, "JOB", status_.job, "A job's name or id, or its key in the workflow");
    add_job_attempt(status, status_.job_attempt)->needs(job);

    auto& logs = add_cluster_command(app_, "logs", "Print a run's logs", [this] { return show_logs(global_, logs_); });
    add_text(logs, "RUN", logs_.run, "The run's id")->required();
    add_text(logs, "JOB", logs_.job, "A job's name or id, or its key in the workflow");
    CLI::Option* follow = logs.add_flag("-f,--follow", logs_.follow, "Go on until the jobs have ended");
    logs.add_flag("--raw", logs_.raw, "Print only what the steps wrote");
    logs.add_option("--attempt", logs_.attempt, "An earlier attempt of the run")
        ->type_name("N")
        ->check(at_least(1))
        ->excludes(follow);
    add_job_attempt(logs, logs_.job_attempt)->excludes(follow);
  }

  void declare_tokens() {
    CLI::App& token = add_group("token", "Let nodes join the cluster");
    auto& create = add_cluster_command(token, "create", "Print a token with which one node can join",
                                       [this] { return create_token(global_, token_); });
    create.add_option("--role", token_.role, "What the node becomes")
        ->type_name("ROLE")
        ->check(CLI::IsMember({"coordinator", "worker"}))
        ->required();
    add_duration(create, "--ttl", token_.lifetime_ms, "How long it is good, such as 10m; by default token-lifetime");
    add_cluster_command(token, "list", "List the tokens that have not expired",
                        [this] { return list_tokens(global_); });
    auto& revoke =
        add_cluster_command(token, "revoke", "Make a token useless", [this] { return revoke_token(global_, id_); });
    add_text(revoke, "ID", id_, "The token's id")->required();
  }

  void declare_peers() {
    CLI::App& peer = add_group("peer", "List, drain and remove the cluster's nodes");
    add_cluster_command(peer, "list", "List the nodes", [this] { return list_peers(global_); });
    const auto add = [&](const char* name, const char* help, std::function<Exit()> action) -> CLI::App& {
      CLI::App& command = add_cluster_command(peer, name, help, std::move(action));
      add_text(command, "NAME", id_, "The node's name")->required();
      return command;
    };
    add("drain", "Give a node no more jobs", [this] {
      return drain_peer(global_, id_, wait_);
    }).add_flag("--wait", wait_, "Wait until it runs none");
    add("resume", "Give a drained node jobs again", [this] { return resume_peer(global_, id_); });
    add("forget", "Remove a node that is gone", [this] { return forget_peer(global_, id_); });
    add("remove", "Remove a node that is drained and runs nothing", [this] { return remove_peer(global_, id_); });
    add("revoke", "Shut a node out at once, losing what runs there", [this] { return revoke_peer(global_, id_); });
  }

  void declare_cluster() {
    CLI::App& cluster = add_group("cluster", "See and steer the cluster as a whole");
    add_cluster_command(cluster, "status", "Show the leader and the coordinators, and exit 0 only with a quorum",
                        [this] { return show_cluster(global_); });
    auto& hand = add_cluster_command(cluster, "hand-over", "Have another coordinator lead",
                                     [this] { return hand_over(global_, id_); });
    add_text(hand, "NAME", id_, "The next leader; by default any that is up to date");
    add_cluster_command(cluster, "pause", "Place no more jobs", [this] { return pause_cluster(global_, true); });
    add_cluster_command(cluster, "resume", "Place jobs again", [this] { return pause_cluster(global_, false); });

    auto& logs = add_cluster_command(cluster, "logs", "Collect the nodes' own logs",
                                     [this] { return collect_logs(global_, collect_); });
    logs.add_option("--out", collect_.file, "The tar archive to write")->type_name("FILE")->required();
    add_list(logs, "--node", collect_.nodes, "Only this node; by default all")->type_name("NAME");
    add_duration(logs, "--timeout", collect_.timeout_ms, "How long a node has to answer; by default 10s");
  }

  void declare_settings() {
    CLI::App& settings = add_group("settings", "Show and change the cluster's settings");
    add_cluster_command(settings, "show", "Show every setting", [this] { return list_settings(global_); });
    auto& set = add_cluster_command(settings, "set", "Change settings, all or none",
                                    [this] { return set_settings(global_, names_); });
    set.add_option("SETTING", names_, "Such as lost-link-grace=5m")
        ->type_name("NAME=VALUE")
        ->check(is_assignment())
        ->required();
    auto& reset = add_cluster_command(settings, "reset", "Return settings to their defaults",
                                      [this] { return reset_settings(global_, names_); });
    reset.add_option("NAME", names_, "The settings")->type_name("")->required();

    CLI::App& config = add_group("config", "Apply the nodes' config files");
    auto& reload = add_cluster_command(config, "reload", "Have nodes read their config files again",
                                       [this] { return reload_config(global_, names_); });
    add_list(reload, "--node", names_, "Only this node; by default all")->type_name("NAME");
  }

  void declare_secrets() {
    CLI::App& secret = add_group("secret", "Keep secrets for jobs");
    const auto add = [&](const char* name, const char* help, std::function<Exit()> action) {
      CLI::App& command = add_cluster_command(secret, name, help, std::move(action));
      add_text(command, "NAME", secret_.name, "The secret's name")->required();
      add_text(command, "--scope", secret_.scope, "Such as repo/OWNER/NAME; by default the whole cluster")
          ->type_name("SCOPE");
    };
    add("set", "Set a secret to what standard input holds", [this] { return set_secret(global_, secret_); });
    add("delete", "Delete a secret", [this] { return delete_secret(global_, secret_); });
    add_cluster_command(secret, "list", "List the secrets, without their values",
                        [this] { return list_secrets(global_); });
    add_cluster_command(secret, "rotate", "Seal every secret under a new key", [this] {
      return rotate_keys(global_, all_);
    }).add_flag("--all", all_, "Replace the root key and both authorities too");
  }

  void declare_backups() {
    CLI::App& backup = add_group("backup", "Back up the cluster");
    auto& key = add_cluster_command(backup, "key", "Make the recovery key that opens later backups",
                                    [this] { return create_recovery_key(global_, file_); });
    key.add_option("FILE", file_, "A new file for the key")->type_name("")->required();
    auto& create =
        add_cluster_command(backup, "create", "Write a backup", [this] { return create_backup(global_, file_); });
    create.add_option("FILE", file_, "A new file for the backup")->type_name("")->required();

    auto& restore = add_action(app_, "restore", "Make a coordinator's data directory from a backup", [this] {
      restore_node(restore_);
      return Exit::kSuccess;
    });
    add_path(restore, "BACKUP", restore_.backup, "The backup")->type_name("")->required();
    add_path(restore, "--data-dir", restore_.data_dir, "The new data directory")->type_name("DIR")->required();
    add_path(restore, "--recovery-key", restore_.recovery_key, "The key that opens it")->type_name("FILE")->required();
    add_text(restore, "--name", restore_.name, "The node's name")->type_name("NAME");

    auto& revive = add_action(app_, "revive", "Let one coordinator go on after the quorum is lost for good", [this] {
      revive_node(node_.data_dir);
      return Exit::kSuccess;
    });
    add_path(revive, "--data-dir", node_.data_dir, "Its data directory")->type_name("DIR")->required();
  }

  void declare_inspection() {
    CLI::App& actor = add_group("actor", "Inspect the cluster's actors");
    auto& list =
        add_cluster_command(actor, "list", "List actors", [this] { return list_actors(global_, id_, node_name_); });
    add_text(list, "KIND", id_, "Only those of this kind");
    auto& show = add_cluster_command(actor, "show", "Show an actor's state, timers and effects",
                                     [this] { return show_actor(global_, id_, node_name_); });
    add_text(show, "ADDRESS", id_, "KIND/ID")->required();
    for (CLI::App* command : {&list, &show}) {
      add_text(*command, "--node", node_name_, "Whose own actors; by default the coordinator that answers")
          ->type_name("NAME");
    }

    CLI::App& letter = add_group("dead-letter", "Settle messages whose handler failed");
    add_cluster_command(letter, "list", "List dead letters", [this] { return list_dead_letters(global_); });
    auto& retry =
        add_cluster_command(letter, "retry", "Deliver one again", [this] { return retry_dead_letter(global_, id_); });
    add_text(retry, "ID", id_, "The dead letter's id")->required();
    auto& drop = add_cluster_command(letter, "drop", "Discard one, failing its operation",
                                     [this] { return drop_dead_letter(global_, id_); });
    add_text(drop, "ID", id_, "The dead letter's id")->required();
  }

  CLI::App app_{"Troupe runs CI workflows on your own machines.", "troupe"};
  std::map<const CLI::App*, std::function<Exit()>> actions_;

  GlobalOptions global_;
  EvalOptions eval_;
  RunOptions run_;
  NodeOptions node_;
  SubmitOptions submit_;
  RerunOptions rerun_;
  LogsOptions logs_;
  StatusOptions status_;
  TokenOptions token_;
  CollectOptions collect_;
  SecretOptions secret_;
  RestoreOptions restore_;
  std::vector<std::string> files_;
  std::vector<std::string> names_;
  std::optional<std::string> join_;
  std::string file_;
  std::string id_;
  std::string node_name_;
  uint32_t limit_ = 20;
  bool force_ = false;
  bool wait_ = false;
  bool all_ = false;
};

Exit run_command_line(int count, char** words) {
  try {
    return CommandLine().execute(count, words);
  } catch (const std::exception& error) {
    return report({Exit::kFailed, error.what()});
  }
}

}  // namespace
}  // namespace troupe::cli

int main(int count, char** words) {
  troupe::cli::tune_libraries();
  const int code = std::to_underlying(troupe::cli::run_command_line(count, words));
  // The libraries' exit handlers only free memory, and take a millisecond over it.
  std::fflush(nullptr);
  std::_Exit(code);
}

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

  CLI::App& add_command(CLI::App& parent, const char* name, const char* help, std::function<Exit()> action) {
    CLI::App& command = *parent.add_subcommand(name, help);
    command.footer("");
    actions_[&command] = std::move(action);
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
    auto& check = add_command(app_, "check", "Validate workflows", [this] { return check_files(global_, files_); });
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
    CLI::App& node = *app_.add_subcommand("node", "Run a node in the foreground");
    node.footer("");
    actions_[&node] = [this] {
      node_.data_dir = data_dir_;
      return static_cast<Exit>(run_node(node_));
    };
    node.add_option("--data-dir", data_dir_, "Where the node keeps its state")->type_name("DIR")->required();
    add_text(node, "--listen", node_.listen, "The address of the API")->type_name("HOST:PORT")->required();
    add_text(node, "--name", node_.name, "The node's name")->type_name("NAME");
    node.add_option("--slots", node_.slots, "How many jobs run at once; 0 for none")
        ->type_name("N")
        ->check(at_least(0));
    add_list(node, "--label", node_.labels, "A label that `runs-on` may ask for")->type_name("LABEL");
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
                                       [this] { return show_status(global_, id_, job_); });
    add_text(status, "RUN", id_, "The run's id")->required();
    add_text(status, "JOB", job_, "A job's name or id, or its key in the workflow");

    auto& logs = add_cluster_command(app_, "logs", "Print a run's logs", [this] { return show_logs(global_, logs_); });
    add_text(logs, "RUN", logs_.run, "The run's id")->required();
    add_text(logs, "JOB", logs_.job, "A job's name or id, or its key in the workflow");
    CLI::Option* follow = logs.add_flag("-f,--follow", logs_.follow, "Go on until the jobs have ended");
    logs.add_flag("--raw", logs_.raw, "Print only what the steps wrote");
    logs.add_option("--attempt", logs_.attempt, "An earlier attempt of the run")
        ->type_name("N")
        ->check(at_least(1))
        ->excludes(follow);
  }

  void declare_inspection() {
    CLI::App& actor = add_group("actor", "Inspect the cluster's actors");
    auto& list = add_cluster_command(actor, "list", "List actors", [this] { return list_actors(global_, id_); });
    add_text(list, "KIND", id_, "Only those of this kind");
    auto& show = add_cluster_command(actor, "show", "Show an actor's state, timers and effects",
                                     [this] { return show_actor(global_, id_); });
    add_text(show, "ADDRESS", id_, "KIND/ID")->required();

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
  std::vector<std::string> files_;
  std::string data_dir_;
  std::string id_;
  std::string job_;
  uint32_t limit_ = 20;
  bool force_ = false;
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

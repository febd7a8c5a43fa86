// submit, wait, cancel and rerun: the life of a run on a cluster.

#include <fmt/core.h>

#include <optional>
#include <thread>

#include "cli/cluster.hpp"
#include "cli/commands/commands.hpp"
#include "cli/follow/conclusion.hpp"
#include "cli/follow/follower.hpp"
#include "cli/follow/selection.hpp"
#include "cli/signals.hpp"
#include "cli/submission.hpp"
#include "cli/view/json.hpp"
#include "cli/view/progress.hpp"
#include "cli/view/status.hpp"
#include "cli/view/text.hpp"
#include "runtime/transport/channel.hpp"

namespace troupe::cli {
namespace {

// The thread takes no signals, which leaves them to the main one.
std::jthread start_warm_up() {
  const HeldSignals held;
  return std::jthread(transport::warm_up);
}

ConclusionOptions conclusion_on_cluster(const GlobalOptions& global, const std::string& run) {
  const std::string profile = global.profile.empty() ? "" : " --profile " + shell_word(global.profile);
  return {.json = global.json, .logs_command = fmt::format("troupe{} logs {}", profile, shell_word(run))};
}

Exit await_with_progress(Client& client, Console& console, const GlobalOptions& global, const std::string& run) {
  Follower follower(client, console, {.run = run, .progress = true});
  if (const Result<> followed = follower.follow_to_end(); !followed) return report(followed.error(), console);
  return conclude(client, console, follower.board().run(), follower.board().ended(),
                  conclusion_on_cluster(global, run));
}

// Says why nothing of the run is running, if that is so.
bool explain_waiting(Client& client, Console& console, const v1::Run& run) {
  if (run.counts().running() > 0) return false;
  const auto whole = client.get_whole_run(run.id());
  if (!whole) return false;
  Board board;
  board.set_run(whole->run());
  for (const v1::Job& job : whole->jobs()) board.update(job);
  const std::string reasons = render_waiting(board, console.err_palette());
  console.err(reasons);
  console.flush();
  return !reasons.empty();
}

// Where nobody watches, the cluster is spared a call for every change.
Exit await_quietly(Client& client, Console& console, const GlobalOptions& global, const std::string& run) {
  std::optional<Vigil> vigil(std::in_place, client, console);
  const auto ended = client.wait_run(run, [&](const v1::Run& slow) { return explain_waiting(client, console, slow); });
  if (!ended) return report(ended.error());
  const auto whole = client.get_whole_run(run);
  if (!whole) return report(whole.error());
  vigil.reset();
  return conclude(client, console, *ended, select_jobs(*whole, ""), conclusion_on_cluster(global, run));
}

Exit await(Client& client, const GlobalOptions& global, const std::string& run) {
  Console console;
  if (console.err_is_terminal()) return await_with_progress(client, console, global, run);
  return await_quietly(client, console, global, run);
}

// With both --json and --wait, the one object printed is the run that has ended.
Exit announce(Client& client, const GlobalOptions& global, const std::string& run, bool wait) {
  if (!wait) return print_result(global.json ? json_line(json_object({{"id", run}})) : printable(run) + '\n');
  if (!global.json) print_result(printable(run) + '\n');
  return await(client, global, run);
}

}  // namespace

Exit submit(const GlobalOptions& global, const SubmitOptions& options) {
  const std::jthread warming = start_warm_up();
  Result<Submission> submission = prepare_submission(options.workflow);
  if (!submission) return report(submission.error());
  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());
  const Result<std::string> run = send_submission(*client, std::move(*submission));
  if (!run) return report(run.error());
  return announce(*client, global, *run, options.wait);
}

Exit wait_for_run(const GlobalOptions& global, const std::string& run) {
  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());
  return await(*client, global, run);
}

Exit cancel(const GlobalOptions& global, const std::string& run, bool force) {
  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());
  const auto after = client->cancel_run(run, force);
  if (!after) return report(after.error());
  if (global.json) return print_result(json_line(json_of(*after)));

  const std::string id = printable(after->id());
  if (!has_ended(after->status())) return print_result(fmt::format("Cancelling run {}.\n", id));
  return print_result(fmt::format("Run {} has ended: {}.\n", id, word_of(after->status())));
}

Exit rerun(const GlobalOptions& global, const RerunOptions& options) {
  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());
  const auto run = client->rerun(options.run, options.all);
  if (!run) return report(run.error());
  Console().err(fmt::format("Started attempt {}.\n", run->attempt()));
  return announce(*client, global, run->id(), options.wait);
}

}  // namespace troupe::cli

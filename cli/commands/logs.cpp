#include <fmt/core.h>

#include <algorithm>

#include "cli/cluster.hpp"
#include "cli/commands/commands.hpp"
#include "cli/follow/follower.hpp"
#include "cli/follow/selection.hpp"

namespace troupe::cli {
namespace {

Result<> follow_logs(Client& client, Console& console, const LogsOptions& options, LogFormat format) {
  Follower follower(client, console,
                    {.run = options.run, .job = options.job, .logs = format, .progress = format == LogFormat::kInline});
  if (const Result<> followed = follower.follow_to_end(); !followed) return followed;
  if (options.job.empty() || follower.board().size() > 0) return {};
  return std::unexpected(no_such_job(follower.board().run(), options.job));
}

// Prints what the logs hold now, job after job.
Result<> print_logs(Client& client, Console& console, const LogsOptions& options, LogFormat format) {
  const auto whole = client.get_whole_run(options.run);
  if (!whole) return std::unexpected(whole.error());
  const v1::Run& run = whole->run();
  if (options.attempt > run.attempt()) {
    return fail(Exit::kFailed,
                fmt::format("run {} has no attempt {}; its latest is {}", run.id(), *options.attempt, run.attempt()));
  }

  Board board;
  for (const v1::Job* job : select_jobs(*whole, options.job)) board.update(*job);
  if (!options.job.empty() && board.size() == 0) return std::unexpected(no_such_job(run, options.job));

  const auto printer = make_log_printer(format, board, console);
  for (size_t index = 0; index < board.size() && console.out_works(); ++index) {
    const v1::Job& job = board.job(index);
    v1::ReadLogRequest request;
    *request.mutable_job() = request_for(run.id(), job);
    if (options.attempt && *options.attempt < job.run_attempt()) {
      request.mutable_job()->set_run_attempt(*options.attempt);
    } else if (!has_log(job)) {
      continue;
    }
    const Result<> read = client.read_log(request, [&](const v1::LogPage& page) {
      printer->print(index, page);
      return console.out_works();
    });
    if (!read) return read;
    printer->finish(index);
  }
  return {};
}

}  // namespace

Exit show_logs(const GlobalOptions& global, const LogsOptions& options) {
  if (global.json && options.raw) return report({Exit::kUsage, "--raw and --json exclude each other"});
  const LogFormat readable = global.json ? LogFormat::kJson : LogFormat::kInline;
  const LogFormat format = options.raw ? LogFormat::kRaw : readable;

  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());
  Console console;
  Result<> printed = (options.follow ? follow_logs : print_logs)(*client, console, options, format);
  if (printed) printed = console.flush_checked();
  return printed ? Exit::kSuccess : report(printed.error(), console);
}

}  // namespace troupe::cli

#include <fmt/core.h>

#include <algorithm>

#include "cli/cluster.hpp"
#include "cli/commands/commands.hpp"
#include "cli/follow/follower.hpp"
#include "cli/follow/selection.hpp"
#include "cli/view/status.hpp"

namespace troupe::cli {
namespace {

Result<> follow_logs(Client& client, Console& console, const LogsOptions& options, LogFormat format) {
  Follower follower(client, console,
                    {.run = options.run, .job = options.job, .logs = format, .progress = format == LogFormat::kInline});
  if (const Result<> followed = follower.follow_to_end(); !followed) return followed;
  if (options.job.empty() || follower.board().size() > 0) return {};
  return std::unexpected(no_such_job(follower.board().run(), options.job));
}

// Nothing if the job is known to have no such log.
std::optional<v1::ReadLogRequest> log_request(const std::string& run, const v1::Job& job, const LogsOptions& options) {
  v1::ReadLogRequest request;
  v1::GetJobRequest& wanted = *request.mutable_job();
  wanted = request_for(run, job);
  if (options.attempt && *options.attempt < job.run_attempt()) {
    wanted.set_run_attempt(*options.attempt);
    wanted.set_attempt(options.job_attempt.value_or(0));
    return request;
  }
  wanted.set_attempt(options.job_attempt.value_or(attempt_of(job)));
  const bool exists = wanted.attempt() < attempt_of(job) || (wanted.attempt() == attempt_of(job) && has_log(job));
  return exists ? std::optional(request) : std::nullopt;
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

  std::vector<const v1::Job*> jobs = select_jobs(*whole, options.job);
  if (!options.job.empty() && jobs.empty()) return std::unexpected(no_such_job(run, options.job));
  // How often a job was retried is known only for the run's latest attempt.
  if (options.job_attempt && options.attempt.value_or(run.attempt()) == run.attempt()) {
    if (const Result<> kept = keep_with_attempt(jobs, *options.job_attempt); !kept) return kept;
  }
  Board board;
  for (const v1::Job* job : jobs) board.update(*job);

  const auto printer = make_log_printer(format, board, console);
  for (size_t index = 0; index < board.size() && console.out_works(); ++index) {
    const auto request = log_request(run.id(), board.job(index), options);
    if (!request) continue;
    const Result<> read = client.read_log(*request, [&](const v1::LogPage& page) {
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

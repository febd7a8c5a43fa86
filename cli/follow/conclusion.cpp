#include "cli/follow/conclusion.hpp"

#include <optional>
#include <ranges>

#include "cli/follow/follower.hpp"
#include "cli/view/json.hpp"
#include "cli/view/summary.hpp"
#include "cli/view/text.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kMaxExcerpts = 3;
constexpr uint64_t kExcerptBytes = 8 << 10;

// The verdict stands without an excerpt, so a call that fails only leaves it out.
std::optional<Excerpt> fetch_excerpt(Client& client, const std::string& run, const v1::Job& job) {
  if (job.status() != v1::STATUS_FAILURE || !has_log(job)) return std::nullopt;
  const auto detail = client.get_job(request_for(run, job));
  const std::optional<v1::Step> step = detail ? failing_step(*detail) : std::nullopt;
  if (!step) return std::nullopt;

  Excerpt excerpt{.job_name = job.name(), .step = *step};
  v1::ReadLogRequest request;
  *request.mutable_job() = request_for(run, job);
  request.set_step(step->number());
  request.set_tail_bytes(kExcerptBytes);
  const Result<> read = client.read_log(request, [&](const v1::LogPage& page) {
    excerpt.tail.insert(excerpt.tail.end(), page.entries().begin(), page.entries().end());
    return true;
  });
  return read ? std::optional(std::move(excerpt)) : std::nullopt;
}

}  // namespace

Exit conclude(Client& client, Console& console, const v1::Run& run, const std::vector<const v1::Job*>& jobs,
              const ConclusionOptions& options) {
  std::vector<Excerpt> excerpts;
  const std::vector<const v1::Job*> notable = notable_jobs(jobs);
  for (const v1::Job* job : notable | std::views::take(kMaxExcerpts)) {
    std::optional<Excerpt> excerpt = fetch_excerpt(client, run.id(), *job);
    if (!excerpt) continue;
    if (!options.logs_command.empty()) excerpt->logs_command = options.logs_command + " " + shell_word(job->id());
    excerpts.push_back(std::move(*excerpt));
  }
  console.err(render_summary(run, jobs, excerpts, console.err_palette()));
  if (options.json) console.out(json_line(run, jobs));
  if (const Result<> printed = console.flush_checked(); !printed) return report(printed.error(), console);
  return run.status() == v1::STATUS_SUCCESS ? Exit::kSuccess : Exit::kFailed;
}

}  // namespace troupe::cli

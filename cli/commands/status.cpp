// status and runs.

#include <algorithm>

#include "cli/cluster.hpp"
#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/follow/follower.hpp"
#include "cli/follow/selection.hpp"
#include "cli/view/json.hpp"
#include "cli/view/report.hpp"

namespace troupe::cli {
namespace {

constexpr uint32_t kMaxRunsPerPage = 1000;

Exit show_jobs(Client& client, const v1::Run& run, const std::vector<const v1::Job*>& jobs,
               std::optional<uint32_t> job_attempt, bool json) {
  const Palette palette = Console().out_palette();
  Json::Array objects;
  std::string text;
  for (const v1::Job* job : jobs) {
    v1::GetJobRequest request = request_for(run.id(), *job);
    request.set_attempt(job_attempt.value_or(attempt_of(*job)));
    const bool is_earlier = request.attempt() < attempt_of(*job);
    const auto detail = is_earlier || has_log(*job) ? client.get_job(request) : v1::JobDetail();
    if (!detail) return report(detail.error());
    if (json) {
      Json::Object object = json_of(*job, *detail).as_object();
      object.set("steps_attempt", json_number(request.attempt()));
      objects.emplace_back(std::move(object));
    } else {
      text += text.empty() ? "" : "\n";
      text += render_job(*job, *detail, wall_time(), palette, is_earlier ? request.attempt() : 0);
    }
  }
  if (!json) return print_result(text);

  Json::Object object = json_of(run).as_object();
  object.set("jobs", std::move(objects));
  return print_result(json_line(object));
}

}  // namespace

Exit show_status(const GlobalOptions& global, const StatusOptions& options) {
  const auto& [run, job, job_attempt] = options;
  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());
  const auto whole = client->get_whole_run(run);
  if (!whole) return report(whole.error());
  std::vector<const v1::Job*> jobs = select_jobs(*whole, job);

  if (!job.empty() && jobs.empty()) return report(no_such_job(whole->run(), job));
  if (const Result<> kept = keep_with_attempt(jobs, job_attempt.value_or(1)); !kept) return report(kept.error());
  if (!job.empty()) return show_jobs(*client, whole->run(), jobs, job_attempt, global.json);
  if (global.json) return print_result(json_line(whole->run(), jobs));
  return print_result(render_run(whole->run(), jobs, wall_time(), Console().out_palette()));
}

Exit list_runs(const GlobalOptions& global, uint32_t limit) {
  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());

  std::vector<v1::Run> runs;
  std::string token;
  do {
    const auto page = client->list_runs(std::min<uint32_t>(limit - runs.size(), kMaxRunsPerPage), token);
    if (!page) return report(page.error());
    runs.insert(runs.end(), page->runs().begin(), page->runs().end());
    token = page->next_page_token();
  } while (!token.empty() && runs.size() < limit);

  if (global.json) return print_result(json_line(json_object({{"runs", json_array(runs)}})));
  return print_result(render_runs(runs, wall_time(), Console().out_palette()));
}

}  // namespace troupe::cli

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

Exit show_jobs(Client& client, const v1::Run& run, const std::vector<const v1::Job*>& jobs, bool json) {
  const Palette palette = Console().out_palette();
  Json::Array objects;
  std::string text;
  for (const v1::Job* job : jobs) {
    const auto detail = has_log(*job) ? client.get_job(request_for(run.id(), *job)) : v1::JobDetail();
    if (!detail) return report(detail.error());
    if (json) {
      objects.push_back(json_of(*job, *detail));
    } else {
      text += (text.empty() ? "" : "\n") + render_job(*job, *detail, wall_time(), palette);
    }
  }
  if (!json) return print_result(text);

  Json::Object object = json_of(run).as_object();
  object.set("jobs", std::move(objects));
  return print_result(json_line(object));
}

}  // namespace

Exit show_status(const GlobalOptions& global, const std::string& run, const std::string& job) {
  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());
  const auto whole = client->get_whole_run(run);
  if (!whole) return report(whole.error());
  const std::vector<const v1::Job*> jobs = select_jobs(*whole, job);

  if (!job.empty() && jobs.empty()) return report(no_such_job(whole->run(), job));
  if (!job.empty()) return show_jobs(*client, whole->run(), jobs, global.json);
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

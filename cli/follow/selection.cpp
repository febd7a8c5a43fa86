#include "cli/follow/selection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/view/status.hpp"
#include "formats/text.hpp"

namespace troupe::cli {

bool answers_to(const v1::Job& job, std::string_view wanted) {
  return wanted.empty() || job.id() == wanted || job.name() == wanted || job.spec() == wanted;
}

std::vector<const v1::Job*> select_jobs(const v1::GetRunResponse& run, std::string_view wanted) {
  std::vector<const v1::Job*> jobs;
  for (const v1::Job& job : run.jobs()) {
    if (answers_to(job, wanted)) jobs.push_back(&job);
  }
  return jobs;
}

Failure no_such_job(const v1::Run& run, std::string_view wanted) {
  return {Exit::kFailed,
          fmt::format("run {0} has no job {1}; `troupe status {0}` lists them", run.id(), formats::in_quotes(wanted))};
}

Result<> keep_with_attempt(std::vector<const v1::Job*>& jobs, uint32_t attempt) {
  uint32_t latest = 1;
  for (const v1::Job* job : jobs) latest = std::max(latest, attempt_of(*job));
  if (attempt > latest) {
    return fail(Exit::kFailed, fmt::format("there is no job attempt {}; the latest is {}", attempt, latest));
  }
  std::erase_if(jobs, [attempt](const v1::Job* job) { return attempt_of(*job) < attempt; });
  return {};
}

}  // namespace troupe::cli

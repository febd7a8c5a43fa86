#include "cli/follow/selection.hpp"

#include <fmt/core.h>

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

}  // namespace troupe::cli

// What is said when a run has ended.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/view/style.hpp"
#include "proto/admin.pb.h"

namespace troupe::cli {

// Where one job went wrong.
struct Excerpt {
  std::string job_name;
  v1::Step step;
  std::vector<v1::LogEntry> tail;  // The end of the step's log.
  std::string logs_command;        // Shows the whole log; empty if that is not kept.
};

// The first step that failed its job.
std::optional<v1::Step> failing_step(const v1::JobDetail& detail);

// The jobs to list, with the failures first and bounded in number.
std::vector<const v1::Job*> notable_jobs(std::vector<const v1::Job*> jobs);

// The notable ones of `jobs`, the excerpts, and the run's verdict.
std::string render_summary(const v1::Run& run, const std::vector<const v1::Job*>& jobs,
                           std::span<const Excerpt> excerpts, const Palette& palette);

// The last line of a summary.
std::string render_verdict(const v1::Run& run, const Palette& palette);

}  // namespace troupe::cli

// Which jobs a JOB argument means.
#pragma once

#include <expected>
#include <string_view>
#include <vector>

#include "cli/failure.hpp"
#include "proto/admin.pb.h"

namespace troupe::cli {

// A job answers to its id, its name and its key under `jobs`. Every job answers to the empty text.
bool answers_to(const v1::Job& job, std::string_view wanted);

std::vector<const v1::Job*> select_jobs(const v1::GetRunResponse& run, std::string_view wanted);

Failure no_such_job(const v1::Run& run, std::string_view wanted);

// Leaves only the jobs that have come as far as that attempt, and fails if none has.
Result<> keep_with_attempt(std::vector<const v1::Job*>& jobs, uint32_t attempt);

}  // namespace troupe::cli

#pragma once

#include "formats/workflow/reading.hpp"

namespace troupe::formats {

// Reads one entry of `jobs`, all but its `needs`.
void read_job(const yaml::Entry& entry, v1::JobSpec& job, Report& report);

}  // namespace troupe::formats

#pragma once

#include "formats/workflow/reading.hpp"

namespace troupe::formats {

// Reads the `steps` of one job.
void read_steps(const yaml::Node& steps, v1::JobBody& body, Report& report);

}  // namespace troupe::formats

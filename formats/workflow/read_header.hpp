#pragma once

#include "formats/workflow/reading.hpp"

namespace troupe::formats {

// Reads all that a workflow says outside `jobs`.
void read_header(const yaml::Node& root, v1::WorkflowHeader& header, Report& report);

}  // namespace troupe::formats

#pragma once

#include "formats/workflow/read_extension.hpp"
#include "formats/workflow/reading.hpp"
#include "formats/workflow/secret_scan.hpp"

namespace troupe::formats {

// Reads one entry of `jobs`, all but its `needs`.
// `secrets` has those that the workflow's `env` names.
void read_job(const yaml::Entry& entry, SecretScan secrets, ExtensionReader& extensions, v1::JobSpec& job,
              Report& report);

}  // namespace troupe::formats

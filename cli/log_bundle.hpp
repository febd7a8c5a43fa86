#pragma once

#include <filesystem>

#include "cli/failure.hpp"
#include "proto/operations.pb.h"

namespace troupe::cli {

// Writes the nodes' files as a tar archive for its owner alone. Each is NODE/FILE, whatever names the nodes sent.
Result<> write_log_bundle(const std::filesystem::path& path, const v1::CollectLogsResponse& logs);

}  // namespace troupe::cli

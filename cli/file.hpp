#pragma once

#include <cstddef>
#include <expected>
#include <filesystem>
#include <string>

#include "runtime/keeper/descriptor.hpp"

namespace troupe::cli {

using keeper::Descriptor;

// The whole of a file or pipe. The error names it.
std::expected<std::string, std::string> read_file(const std::filesystem::path& path, size_t max_bytes);

}  // namespace troupe::cli

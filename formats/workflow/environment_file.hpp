// The files through which a step talks to later steps.
#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace troupe::formats {

// GITHUB_ENV and GITHUB_OUTPUT: lines of `NAME=value`, and `NAME<<DELIMITER` blocks. In order; a name may repeat.
std::expected<std::vector<std::pair<std::string, std::string>>, std::string> parse_environment_file(
    std::string_view text);

// GITHUB_PATH: the directories in the order written. Each goes in front of PATH, so the last one is searched first.
std::vector<std::string> parse_path_file(std::string_view text);

}  // namespace troupe::formats

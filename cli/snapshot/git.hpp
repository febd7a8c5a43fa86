#pragma once

#include <expected>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace troupe::cli {

// Whether the directory is the top of a git work tree. Starts no process.
bool is_work_tree(const std::filesystem::path& directory);

// The nearest such directory at or above an absolute one.
std::optional<std::filesystem::path> find_work_tree(std::filesystem::path directory);

// Runs git in `directory` and returns its standard output, or else its complaint. It runs none of the user's hooks and
// ignores variables, such as GIT_DIR, that would point it at another repository.
std::expected<std::string, std::string> git(const std::filesystem::path& directory, std::vector<std::string> arguments);

}  // namespace troupe::cli

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/keeper/descriptor.hpp"

namespace troupe::keeper {

// Whether `name` can name an entry of a directory.
bool is_file_name(std::string_view name);

// These leave errno set when they fail.

std::optional<std::string> read_file(const std::string& path);

// Refuses a link in the last component.
Descriptor open_directory(int parent, const std::string& path);

// The names in a directory, from its current position, in no order. Stops once there are more than `limit`.
std::vector<std::string> list_directory(const Descriptor& directory, std::size_t limit = SIZE_MAX);

// Removes whatever `name` is, at any depth and with any modes. Follows no link and enters no mount.
bool remove_tree(int parent, const std::string& name);

}  // namespace troupe::keeper

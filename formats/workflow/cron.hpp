#pragma once

#include <expected>
#include <string>
#include <string_view>

namespace troupe::formats {

// Checks the five fields of a `schedule`: numbers or names, `*`, ranges, lists and steps.
std::expected<void, std::string> check_cron(std::string_view text);

}  // namespace troupe::formats

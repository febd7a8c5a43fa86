// Durations as people write them.
#pragma once

#include <chrono>
#include <expected>
#include <string>
#include <string_view>

namespace troupe::formats {

// A hundred years. Any clock can add that much without overflow.
inline constexpr std::chrono::milliseconds kMaxDuration = std::chrono::days(36'500);

// Exactly, as in "250ms", "2m", "1h30m" or "30d".
std::string describe_duration(std::chrono::milliseconds duration);

// Whole numbers with the units d, h, m, s and ms, the larger first; or "0". At most kMaxDuration.
std::expected<std::chrono::milliseconds, std::string> parse_duration(std::string_view text);

}  // namespace troupe::formats

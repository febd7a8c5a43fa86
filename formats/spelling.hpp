// Helps with a name that is not one of those known.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace troupe::formats {

// The known name that `written` is most likely a slip for, if any is close.
std::optional<std::string_view> nearest_name(std::string_view written, std::span<const std::string_view> known);

// The end of a message: "; expected one of: a, b", or nothing if no name is known.
std::string listing(std::span<const std::string_view> known);

// The end of a message: "; did you mean 'x'?" if a name is close, else the listing.
std::string suggestion(std::string_view written, std::span<const std::string_view> known);

}  // namespace troupe::formats

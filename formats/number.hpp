// Numbers as YAML and expressions write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace troupe::formats {

// A decimal with optional sign, fraction and exponent, or an unsigned `0x` or `0o` integer, and nothing else.
std::optional<double> parse_number(std::string_view text);

// At most 15 significant digits, as GitHub's runner prints them.
std::string number_to_text(double number);

}  // namespace troupe::formats

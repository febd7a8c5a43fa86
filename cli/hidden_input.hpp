// Secrets and tokens from standard input. A terminal gets the prompt, gives one line, and does not echo it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "cli/failure.hpp"

namespace troupe::cli {

inline constexpr size_t kMaxHiddenBytes = 64 << 10;

// All of the input, less one LF or CRLF at its end.
Result<std::string> read_hidden_value(std::string_view prompt, int input = 0);

// The first line, without its end. It does not wait for more.
Result<std::string> read_hidden_line(std::string_view prompt, int input = 0);

}  // namespace troupe::cli

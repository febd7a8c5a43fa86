#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

namespace troupe::formats {

// Something wrong at one place of a file. Lines and columns start at 1, and columns count characters.
struct Diagnostic {
  uint32_t line = 0;
  uint32_t column = 0;
  std::string message;

  auto operator<=>(const Diagnostic&) const = default;
};

template <class T>
using Checked = std::expected<T, Diagnostic>;

// "FILE:LINE:COLUMN: message", the form that editors jump to.
std::string describe(std::string_view path, const Diagnostic& diagnostic);

}  // namespace troupe::formats

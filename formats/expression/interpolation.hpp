// Text with `${{ }}` in it.
#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::formats {

struct Segment {
  std::string_view text;  // Points into the whole text. An expression comes trimmed, without its braces.
  bool is_expression = false;
};

bool is_interpolated(std::string_view text);

// The literal parts and the expressions, in order. Fails if an expression is empty or not closed.
std::expected<std::vector<Segment>, std::string> split_interpolation(std::string_view text);

// The expression, if the text is exactly one.
std::optional<std::string_view> sole_expression(std::string_view text);

// Whether the text is `${{ insert }}`, the key that merges its value into the mapping around it.
bool is_insert_directive(std::string_view text);

// The string, if the text is exactly `${{ 'string' }}`. That form counts as plain text, even where no expression may
// be.
std::optional<std::string> escaped_literal(std::string_view text);

// A message about an expression, with the expression added.
std::string in_expression(std::string_view message, std::string_view expression);

}  // namespace troupe::formats

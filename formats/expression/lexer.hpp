#pragma once

#include <cstddef>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "formats/expression/value.hpp"

namespace troupe::formats {

inline constexpr size_t kMaxExpressionCharacters = 21'000;

struct Token {
  enum class Kind { kLiteral, kName, kSymbol, kEnd };

  Kind kind = Kind::kEnd;
  std::string_view text;  // As written; points into the expression.
  Value value;            // Of a literal.
};

// The tokens of an expression. The last is kEnd.
std::expected<std::vector<Token>, std::string> tokenize(std::string_view expression);

// A letter or `_`, then letters, digits, `_` and `-`: the form of property names, and of job and step ids.
bool is_identifier(std::string_view text);

}  // namespace troupe::formats

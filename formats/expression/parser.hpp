#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "formats/expression/functions.hpp"
#include "formats/expression/value.hpp"

namespace troupe::formats {

// A syntax tree. The parser bounds its depth, so it is safe to recurse over.
struct Expression {
  enum class Kind {
    kLiteral,
    kContext,
    kCall,
    kIndex,   // a.b and a[b]
    kFilter,  // a.* and a[*]
    kNot,
    kAnd,  // With two operands or more, as kOr.
    kOr,
    kEqual,
    kNotEqual,
    kLess,
    kLessOrEqual,
    kGreater,
    kGreaterOrEqual,
  };

  Kind kind = Kind::kLiteral;
  Value value;                         // A literal, or the name of a context.
  const Function* function = nullptr;  // Of a call.
  std::vector<Expression> operands;

  // The first part of the tree, from the left, that satisfies `test`; or nullptr.
  const Expression* find(const auto& test) const {
    if (test(*this)) return this;
    for (const Expression& operand : operands) {
      if (const Expression* found = operand.find(test)) return found;
    }
    return nullptr;
  }

  bool calls(Function::Family family) const { return kind == Kind::kCall && function->family == family; }
};

// Checks syntax, function names and argument counts, but not context names. An empty text is null.
std::expected<Expression, std::string> parse_expression(std::string_view text);

}  // namespace troupe::formats

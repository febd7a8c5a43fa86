#pragma once

#include <compare>

#include "formats/expression/value.hpp"

namespace troupe::formats {

// The order behind `==`, `<` and the rest. Two strings compare ignoring case, and other primitives as numbers. An array
// or object equals only itself, and is otherwise unordered.
std::partial_ordering compare_loosely(const Value& left, const Value& right);

bool equal_loosely(const Value& left, const Value& right);

}  // namespace troupe::formats

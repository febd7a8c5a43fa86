#include "formats/expression/comparison.hpp"

#include "formats/text.hpp"

namespace troupe::formats {
namespace {

bool are_one_container(const Value& left, const Value& right) {
  if (left.is_array() && right.is_array()) return &left.as_array() == &right.as_array();
  return left.is_object() && right.is_object() && &left.as_object() == &right.as_object();
}

}  // namespace

std::partial_ordering compare_loosely(const Value& left, const Value& right) {
  if (left.is_string() && right.is_string()) return compare_ignoring_case(left.as_string(), right.as_string());
  if (are_one_container(left, right)) return std::partial_ordering::equivalent;
  return to_number(left) <=> to_number(right);
}

bool equal_loosely(const Value& left, const Value& right) {
  if (left.is_string() && right.is_string()) return equal_ignoring_case(left.as_string(), right.as_string());
  return std::is_eq(compare_loosely(left, right));
}

}  // namespace troupe::formats

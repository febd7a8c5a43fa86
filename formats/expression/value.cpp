#include "formats/expression/value.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "formats/number.hpp"
#include "formats/text.hpp"

namespace troupe::formats {
namespace {

constexpr size_t kMostScannedMembers = 32;
constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

double string_to_number(std::string_view text) {
  text = trimmed(text);
  if (text.empty()) return 0;
  if (text == "Infinity" || text == "+Infinity") return std::numeric_limits<double>::infinity();
  if (text == "-Infinity") return -std::numeric_limits<double>::infinity();
  return parse_number(text).value_or(kNotANumber);
}

}  // namespace

Value::Value(Array items) : data_(std::make_shared<const Array>(std::move(items))) {}

Value::Value(Object members) : data_(std::make_shared<const Object>(std::move(members))) {}

const Value* Value::find(std::string_view key) const { return is_object() ? as_object().find(key) : nullptr; }

Value::Object Value::Object::case_sensitive() {
  Object object;
  object.case_sensitive_ = true;
  return object;
}

std::string Value::Object::index_key(std::string_view key) const {
  return case_sensitive_ ? std::string(key) : fold_case(key);
}

void Value::Object::set(std::string key, Value value) {
  if (const size_t position = position_of(key); position < members_.size()) {
    members_[position].second = std::move(value);
    return;
  }
  members_.emplace_back(std::move(key), std::move(value));
  if (members_.size() <= kMostScannedMembers) return;
  for (size_t i = positions_.size(); i < members_.size(); ++i) positions_.emplace(index_key(members_[i].first), i);
}

const Value* Value::Object::find(std::string_view key) const {
  const size_t position = position_of(key);
  return position < members_.size() ? &members_[position].second : nullptr;
}

size_t Value::Object::position_of(std::string_view key) const {
  if (positions_.empty()) {
    const auto has_key = [&](const Member& member) {
      return case_sensitive_ ? member.first == key : equal_ignoring_case(member.first, key);
    };
    return static_cast<size_t>(std::ranges::find_if(members_, has_key) - members_.begin());
  }
  const auto found = positions_.find(index_key(key));
  return found == positions_.end() ? members_.size() : found->second;
}

std::string to_text(const Value& value) {
  if (value.is_string()) return value.as_string();
  if (value.is_number()) return number_to_text(value.as_number());
  if (value.is_bool()) return value.as_bool() ? "true" : "false";
  if (value.is_null()) return {};
  return value.is_array() ? "Array" : "Object";
}

double to_number(const Value& value) {
  if (value.is_number()) return value.as_number();
  if (value.is_string()) return string_to_number(value.as_string());
  if (value.is_bool()) return value.as_bool() ? 1 : 0;
  return value.is_null() ? 0 : kNotANumber;
}

bool truthy(const Value& value) {
  if (value.is_bool()) return value.as_bool();
  if (value.is_number()) return value.as_number() != 0 && !std::isnan(value.as_number());
  if (value.is_string()) return !value.as_string().empty();
  return !value.is_null();
}

std::string_view describe(Value::Kind kind) {
  constexpr std::array kNames{"null", "a boolean", "a number", "a string", "an array", "an object"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace troupe::formats

#include "formats/workflow/matrix.hpp"

#include <algorithm>
#include <map>

#include "formats/text.hpp"
#include "formats/workflow/combinations.hpp"

namespace troupe::formats {
namespace {

constexpr size_t kMaxPageBytes = size_t{256} << 10;
constexpr size_t kMaxSuffixBytes = 100;

Value stored_value(const std::string& json) { return parse_json(json).value_or(Value()); }

void append_leaves(const Value& value, std::string& text) {
  if (text.size() > kMaxSuffixBytes) return;
  if (value.is_array()) {
    for (const Value& item : value.as_array()) append_leaves(item, text);
  } else if (value.is_object()) {
    for (const auto& [name, member] : value.as_object()) append_leaves(member, text);
  } else if (const std::string leaf = to_text(value); !leaf.empty()) {
    text.append(text.empty() ? "" : ", ").append(leaf);
  }
}

std::string suffix_of(const Value::Object& members) {
  std::string text;
  for (const auto& [name, member] : members) append_leaves(member, text);
  return text.empty() ? text : "(" + shortened(text, kMaxSuffixBytes) + ")";
}

// Adds legs for the combinations from the page's cursor on.
void expand_combinations(const v1::Matrix& matrix, const Combinations& combinations, size_t max_legs, LegPage& page) {
  const uint64_t begin = page.cursor;
  std::map<uint64_t, Value::Object> members;
  for (; page.cursor < combinations.size() && members.size() < max_legs; ++page.cursor) {
    if (combinations.is_excluded(page.cursor)) continue;
    Value::Object& own = members[page.cursor];
    for (int i = 0; i < matrix.vectors_size(); ++i) {
      const v1::Matrix::Vector& vector = matrix.vectors(i);
      own.set(vector.name(), stored_value(vector.values(combinations.value_of(page.cursor, i))));
    }
    // What `include` adds is no part of the name.
    page.legs.push_back({.suffix = suffix_of(own)});
  }

  for (const v1::Matrix::Extension& extension : matrix.extensions()) {
    Value added;
    combinations.for_each(extension.constraints(), begin, page.cursor, [&](uint64_t combination) {
      if (combinations.is_excluded(combination)) return;
      if (added.is_null()) added = stored_value(extension.members());
      Value::Object& own = members[combination];
      for (const auto& [name, value] : added.as_object()) own.set(name, value);
    });
  }

  auto leg = page.legs.begin();
  for (auto& [combination, own] : members) (leg++)->matrix = std::move(own);
}

}  // namespace

LegPage expand_matrix(const v1::Strategy& strategy, uint64_t cursor, size_t max_legs) {
  LegPage page{.cursor = cursor};
  if (!strategy.has_matrix()) {
    if (cursor == 0) page = {.legs = {Leg{}}, .cursor = 1};
    return page;
  }

  const v1::Matrix& matrix = strategy.matrix();
  max_legs = std::max<size_t>(1, std::min(max_legs, kMaxPageBytes / std::max(matrix.max_leg_bytes(), 1U)));
  const Combinations combinations(matrix);
  expand_combinations(matrix, combinations, max_legs, page);

  const uint64_t end = combinations.size() + matrix.additions_size();
  for (; page.cursor < end && page.legs.size() < max_legs; ++page.cursor) {
    const Value addition = stored_value(matrix.additions(static_cast<int>(page.cursor - combinations.size())));
    page.legs.push_back({addition, suffix_of(addition.as_object())});
  }
  return page;
}

}  // namespace troupe::formats

#include "formats/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "formats/text.hpp"

namespace troupe::formats {
namespace {

constexpr size_t kLongestComparedName = 100;
constexpr size_t kMostListedNames = 24;

// Insertions, deletions, replacements and swaps of neighbours.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> older(to.size() + 1);
  std::vector<size_t> previous(to.size() + 1);
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t i = 1; i <= from.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t replaced = previous[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replaced});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

// `timeout` for `timeout-minutes`, or `environment` for `env`.
bool share_a_start(std::string_view left, std::string_view right) {
  return std::min(left.size(), right.size()) >= 3 && (left.starts_with(right) || right.starts_with(left));
}

}  // namespace

std::optional<std::string_view> nearest_name(std::string_view written, std::span<const std::string_view> known) {
  if (written.size() > kLongestComparedName) return std::nullopt;
  const std::string folded = fold_case(written);
  const size_t tolerated = std::max<size_t>(1, folded.size() / 3);

  std::optional<std::string_view> nearest;
  size_t least = tolerated + 2;
  for (const std::string_view name : known) {
    if (name.size() > kLongestComparedName) continue;
    const std::string candidate = fold_case(name);
    size_t distance = edit_distance(folded, candidate);
    if (distance > tolerated) distance = tolerated + (share_a_start(folded, candidate) ? 1 : 2);
    if (distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

std::string listing(std::span<const std::string_view> known) {
  std::string list;
  for (const std::string_view name : known.first(std::min(known.size(), kMostListedNames))) {
    list += list.empty() ? "; expected one of: " : ", ";
    list += to_valid_utf8(shortened(name, kLongestComparedName));
  }
  if (known.size() > kMostListedNames) list += " and " + std::to_string(known.size() - kMostListedNames) + " more";
  return list;
}

std::string suggestion(std::string_view written, std::span<const std::string_view> known) {
  if (const auto nearest = nearest_name(written, known)) return "; did you mean " + in_quotes(*nearest) + "?";
  return listing(known);
}

}  // namespace troupe::formats

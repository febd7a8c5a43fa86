#include "formats/workflow/matrix_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <vector>

#include "formats/expression/comparison.hpp"
#include "formats/number.hpp"
#include "formats/spelling.hpp"
#include "formats/text.hpp"
#include "formats/workflow/combinations.hpp"
#include "formats/workflow/matrix.hpp"
#include "formats/workflow/parse.hpp"

namespace troupe::formats {
namespace {

using Planned = std::expected<void, std::string>;

// Bounds the time that `include` and `exclude` take, here and in expansion, to about a second.
constexpr uint64_t kMaxFilterSteps = 30'000'000;

// Every leaf of `wanted` equals the one at the same place in `actual`, which may have more.
bool matches_partly(const Value& wanted, const Value& actual) {
  static const Value kAbsent;
  if (wanted.is_object()) {
    return std::ranges::all_of(wanted.as_object(), [&](const Value::Object::Member& member) {
      const Value* found = actual.find(member.first);
      return matches_partly(member.second, found != nullptr ? *found : kAbsent);
    });
  }
  if (!wanted.is_array()) return equal_loosely(wanted, actual);
  for (size_t i = 0; i < wanted.as_array().size(); ++i) {
    const bool is_present = actual.is_array() && i < actual.as_array().size();
    if (!matches_partly(wanted.as_array()[i], is_present ? actual.as_array()[i] : kAbsent)) return false;
  }
  return true;
}

// The same for primitives that are loosely equal.
std::string equality_key(const Value& value) {
  const Value folded = value.is_string() ? Value(fold_case(value.as_string())) : value;
  const double number = to_number(folded);
  return std::isnan(number) ? to_text(folded) : fold_case(number_to_text(number));
}

class MatrixPlanner {
 public:
  explicit MatrixPlanner(v1::Matrix& matrix) : matrix_(matrix) {}

  Planned add_vector(const std::string& name, const Value& values) {
    if (!values.is_array()) {
      return std::unexpected(fmt::format("{} must be a list, not {}", in_quotes(name), describe(values.kind())));
    }
    if (values.as_array().empty()) return std::unexpected(empty_vector(name));
    legs_ = std::max<uint64_t>(legs_, 1) * values.as_array().size();
    if (legs_ > kMaxCombinations || matrix_.vectors_size() == kMaxMatrixVectors) {
      return std::unexpected(fmt::format("the matrix is past the limit of {} jobs ({} before 'exclude') or {} keys",
                                         kMaxJobsPerRun, kMaxCombinations, kMaxMatrixVectors));
    }

    vectors_.push_back({.values = &values.as_array()});
    names_.emplace_back(name);
    v1::Matrix::Vector& vector = *matrix_.add_vectors();
    vector.set_name(to_valid_utf8(name));
    size_t largest = 0;
    for (const Value& value : values.as_array()) {
      if (auto stored = store(value, *vector.add_values()); !stored) return stored;
      largest = std::max(largest, vector.values().rbegin()->size());
    }
    combination_bytes_ += name.size() + largest;
    return {};
  }

  Planned exclude(const Value::Object& filter) {
    for (const auto& [name, value] : filter) {
      if (!is_vector(name))
        return std::unexpected("the matrix has no key " + in_quotes(name) + suggestion(name, names_));
    }
    const Combinations combinations(matrix_);
    const Constraints constraints = constraints_of(filter);
    if (auto counted = count_steps(combinations.count(constraints)); !counted) return counted;

    std::string& bits = *matrix_.mutable_excluded();
    bits.resize((combinations.size() + 7) / 8);
    combinations.for_each(constraints, 0, combinations.size(), [&](uint64_t combination) {
      if (!combinations.is_excluded(combination)) --legs_;
      bits[combination / 8] |= static_cast<char>(1U << (combination % 8));
    });
    return {};
  }

  Planned include(const Value& entry) {
    const Combinations combinations(matrix_);
    Constraints constraints = constraints_of(entry.as_object());
    if (auto counted = count_steps(combinations.count(constraints) * entry.as_object().size()); !counted)
      return counted;

    bool extends = false;
    combinations.for_each(constraints, 0, combinations.size(),
                          [&](uint64_t combination) { extends = extends || !combinations.is_excluded(combination); });
    return extends ? add_extension(entry.as_object(), std::move(constraints)) : add_addition(entry);
  }

  Planned finish() {
    if (matrix_.vectors().empty() && matrix_.additions().empty()) {
      return std::unexpected("a matrix needs at least one list of values, or an 'include' entry");
    }
    if (legs_ > kMaxJobsPerRun) {
      return std::unexpected(fmt::format("the matrix makes {} jobs, past the limit of {}", legs_, kMaxJobsPerRun));
    }
    if (combination_bytes_ > kMaxLegBytes) return leg_too_large();
    if (matrix_.ByteSizeLong() > kMaxStrategyBytes) return matrix_too_large();
    matrix_.set_max_leg_bytes(static_cast<uint32_t>(std::max(combination_bytes_, addition_bytes_)));
    return {};
  }

  uint32_t legs() const { return static_cast<uint32_t>(legs_); }

 private:
  struct Vector {
    const Value::Array* values = nullptr;
    std::unordered_map<std::string, std::vector<uint32_t>> by_key;  // Filled when a filter first needs it.
  };

  static Planned leg_too_large() {
    return std::unexpected(
        fmt::format("the matrix values of one job are past the limit of {} KiB", kMaxLegBytes >> 10));
  }

  static Planned matrix_too_large() {
    return std::unexpected(fmt::format("the matrix is past the limit of {} MiB", kMaxStrategyBytes >> 20));
  }

  bool is_vector(std::string_view name) const {
    return std::ranges::any_of(names_, [&](std::string_view known) { return equal_ignoring_case(known, name); });
  }

  Planned store(const Value& value, std::string& json) {
    auto text = to_json_within(value, kMaxLegBytes);
    if (!text) return leg_too_large();
    json = std::move(*text);
    stored_bytes_ += json.size();
    return stored_bytes_ > kMaxStrategyBytes ? matrix_too_large() : Planned();
  }

  Planned count_steps(uint64_t steps) {
    steps_ += steps;
    if (steps_ <= kMaxFilterSteps) return {};
    return std::unexpected(
        "the matrix has too many 'include' and 'exclude' entries for its size; list its jobs in "
        "'include' alone");
  }

  Constraints constraints_of(const Value::Object& filter) {
    Constraints constraints;
    for (uint32_t i = 0; i < vectors_.size(); ++i) {
      const Value* wanted = filter.find(names_[i]);
      if (wanted == nullptr) continue;
      v1::Matrix::Constraint& constraint = *constraints.Add();
      constraint.set_vector(i);
      for (const uint32_t index : candidates(vectors_[i], *wanted)) {
        ++steps_;
        if (matches_partly(*wanted, (*vectors_[i].values)[index])) constraint.add_values(index);
      }
    }
    return constraints;
  }

  // The values that may match: a primitive is looked up, and anything else must be tried on all.
  static const std::vector<uint32_t>& candidates(Vector& vector, const Value& wanted) {
    const std::string all;
    if (vector.by_key.empty()) {
      for (uint32_t i = 0; i < vector.values->size(); ++i) {
        vector.by_key[all].push_back(i);
        vector.by_key[equality_key((*vector.values)[i])].push_back(i);
      }
    }
    return vector.by_key[wanted.is_primitive() ? equality_key(wanted) : all];
  }

  Planned add_extension(const Value::Object& entry, Constraints constraints) {
    Value::Object members;
    for (const auto& [name, value] : entry) {
      if (is_vector(name)) continue;
      std::string json;
      if (auto stored = store(value, json); !stored) return stored;
      note_member_size(name, name.size() + json.size());
      members.set(name, value);
    }
    v1::Matrix::Extension& extension = *matrix_.add_extensions();
    *extension.mutable_constraints() = std::move(constraints);
    extension.set_members(to_json(std::move(members)));
    return {};
  }

  // A later extension replaces a member of the same name, so only the largest counts.
  void note_member_size(std::string_view name, size_t bytes) {
    size_t& largest = member_bytes_[fold_case(name)];
    if (bytes <= largest) return;
    combination_bytes_ += bytes - largest;
    largest = bytes;
  }

  // GitHub puts the members that name a vector first.
  Planned add_addition(const Value& entry) {
    Value::Object ordered;
    for (const auto& [name, value] : entry.as_object()) {
      if (is_vector(name)) ordered.set(name, value);
    }
    for (const auto& [name, value] : entry.as_object()) ordered.set(name, value);

    std::string& json = *matrix_.add_additions();
    Planned stored = store(std::move(ordered), json);
    addition_bytes_ = std::max(addition_bytes_, json.size());
    ++legs_;
    return stored;
  }

  v1::Matrix& matrix_;
  std::vector<Vector> vectors_;
  std::vector<std::string_view> names_;
  std::unordered_map<std::string, size_t> member_bytes_;
  uint64_t legs_ = 0;
  uint64_t steps_ = 0;
  size_t stored_bytes_ = 0;
  size_t combination_bytes_ = 0;  // No combination is larger, with all its extensions.
  size_t addition_bytes_ = 0;
};

Planned for_each_filter(const Value* filters, const std::function<Planned(const Value&)>& apply) {
  if (filters == nullptr) return {};
  if (!filters->is_array()) return std::unexpected(fmt::format("expected a list, not {}", describe(filters->kind())));
  for (const Value& filter : filters->as_array()) {
    if (!filter.is_object() || filter.as_object().empty()) {
      return std::unexpected("each entry of 'include' and 'exclude' must be a mapping with at least one key");
    }
    if (auto applied = apply(filter); !applied) return applied;
  }
  return {};
}

}  // namespace

std::expected<void, MatrixError> plan_matrix(const Value& matrix, v1::Strategy& strategy) {
  const auto failure = [](std::string key, std::string message) {
    return std::unexpected(MatrixError{std::move(key), std::move(message)});
  };
  if (!matrix.is_object())
    return failure("", fmt::format("'matrix' must be a mapping, not {}", describe(matrix.kind())));

  MatrixPlanner planner(*strategy.mutable_matrix());
  for (const auto& [name, values] : matrix.as_object()) {
    if (equal_ignoring_case(name, "include") || equal_ignoring_case(name, "exclude")) continue;
    if (auto added = planner.add_vector(name, values); !added) return failure(name, added.error());
  }
  const auto exclude = [&](const Value& filter) { return planner.exclude(filter.as_object()); };
  if (auto done = for_each_filter(matrix.find("exclude"), exclude); !done) return failure("exclude", done.error());
  const auto include = [&](const Value& filter) { return planner.include(filter); };
  if (auto done = for_each_filter(matrix.find("include"), include); !done) return failure("include", done.error());
  if (auto finished = planner.finish(); !finished) return failure("", finished.error());

  // With every combination excluded, GitHub runs the job once, as if it had no matrix.
  if (planner.legs() == 0) strategy.clear_matrix();
  strategy.set_total(std::max(planner.legs(), 1U));
  return {};
}

std::string empty_vector(std::string_view name) {
  return "the matrix key " + in_quotes(name) + " has no values; to run no job, skip it with 'if'";
}

}  // namespace troupe::formats

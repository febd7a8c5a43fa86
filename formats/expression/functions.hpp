// The functions that an expression can call.
#pragma once

#include <cstddef>
#include <expected>
#include <span>
#include <string>
#include <string_view>

#include "formats/expression/expression.hpp"

namespace troupe::formats {

// How many bytes one evaluation may produce, counting what it throws away.
inline constexpr size_t kMaxResultBytes = size_t{10} << 20;

// Why an evaluation stopped at kMaxResultBytes.
std::unexpected<std::string> result_too_large();

struct Call {
  std::span<const Value> arguments;
  const Scope& scope;
  size_t max_bytes = 0;  // A result need not be finished once it is longer.
};

struct Function {
  // Only some keys of a workflow may use the functions that are not kGeneral.
  enum class Family { kGeneral, kStatus, kFiles };

  std::string_view name;
  size_t min_arguments = 0;
  size_t max_arguments = 0;
  // Null for `case`, which the evaluator runs itself so as to skip the branches not taken.
  std::expected<Value, std::string> (*apply)(const Call&) = nullptr;
  Family family = Family::kGeneral;
};

// The function with that name, case aside.
std::expected<const Function*, std::string> find_function(std::string_view name);

}  // namespace troupe::formats

#pragma once

#include <cstddef>
#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

#include "formats/expression/value.hpp"
#include "proto/workflow.pb.h"

namespace troupe::formats {

inline constexpr uint64_t kMaxCombinations = 1'000'000;  // Before `exclude`.
inline constexpr int kMaxMatrixVectors = 100;
inline constexpr size_t kMaxLegBytes = size_t{128} << 10;  // As JSON.

struct MatrixError {
  std::string key;  // The key of the matrix that is at fault; empty for the matrix as a whole.
  std::string message;
};

// Works out which legs an evaluated `matrix` has, and sets `matrix` and `total` of the strategy.
std::expected<void, MatrixError> plan_matrix(const Value& matrix, v1::Strategy& strategy);

// The message for a vector without values.
std::string empty_vector(std::string_view name);

}  // namespace troupe::formats

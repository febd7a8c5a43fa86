#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "formats/expression/value.hpp"
#include "proto/workflow.pb.h"

namespace troupe::formats {

inline constexpr uint32_t kMaxJobsPerRun = 250'000;

// One of the jobs that a strategy makes.
struct Leg {
  Value matrix;        // The `matrix` context; null without a matrix.
  std::string suffix;  // "(a, b)", which follows the job's name after a space; or empty. Short, and valid UTF-8.
};

struct LegPage {
  std::vector<Leg> legs;
  uint64_t cursor = 0;  // Where the next page starts.
};

// The next legs, in GitHub's order. Start with cursor 0, and stop after `strategy.total()` legs. Until then a page has
// at least one leg; it has fewer than `max_legs` if they are large.
LegPage expand_matrix(const v1::Strategy& strategy, uint64_t cursor, size_t max_legs);

}  // namespace troupe::formats

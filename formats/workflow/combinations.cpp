#include "formats/workflow/combinations.hpp"

#include <algorithm>

namespace troupe::formats {

struct Combinations::Walk {
  const Constraints& constraints;
  uint64_t begin;
  uint64_t end;
  const std::function<void(uint64_t)>& visit;
};

Combinations::Combinations(const v1::Matrix& matrix) : matrix_(matrix), strides_(matrix.vectors_size() + 1, 1) {
  for (int i = matrix.vectors_size() - 1; i >= 0; --i) strides_[i] = strides_[i + 1] * matrix.vectors(i).values_size();
}

bool Combinations::is_excluded(uint64_t combination) const {
  const std::string& bits = matrix_.excluded();
  return !bits.empty() && (static_cast<unsigned char>(bits[combination / 8]) & (1U << (combination % 8))) != 0;
}

int Combinations::value_of(uint64_t combination, int vector) const {
  return static_cast<int>(combination % strides_[vector] / strides_[vector + 1]);
}

uint64_t Combinations::count(const Constraints& constraints) const {
  uint64_t matching = size();
  for (const v1::Matrix::Constraint& constraint : constraints) {
    matching =
        matching / matrix_.vectors(static_cast<int>(constraint.vector())).values_size() * constraint.values_size();
  }
  return matching;
}

void Combinations::for_each(const Constraints& constraints, uint64_t begin, uint64_t end,
                            const std::function<void(uint64_t)>& visit) const {
  if (begin < end && count(constraints) > 0) walk_block({constraints, begin, end, visit}, 0, 0, 0);
}

// Visits the block of combinations from `start` that agree in the vectors before `vector`. `constraint` is the first
// that is not yet applied.
void Combinations::walk_block(const Walk& walk, uint64_t start, int vector, int constraint) const {
  const uint64_t first = std::max(start, walk.begin);
  const uint64_t last = std::min(start + strides_[vector], walk.end) - 1;
  if (constraint == walk.constraints.size()) {
    for (uint64_t combination = first; combination <= last; ++combination) walk.visit(combination);
    return;
  }

  const uint64_t stride = strides_[vector + 1];
  const uint64_t first_value = (first - start) / stride;
  const uint64_t last_value = (last - start) / stride;
  const v1::Matrix::Constraint& next = walk.constraints[constraint];
  if (static_cast<int>(next.vector()) != vector) {
    for (uint64_t value = first_value; value <= last_value; ++value) {
      walk_block(walk, start + value * stride, vector + 1, constraint);
    }
    return;
  }
  const auto& allowed = next.values();
  auto value = std::lower_bound(allowed.begin(), allowed.end(), first_value);
  for (; value != allowed.end() && *value <= last_value; ++value) {
    walk_block(walk, start + *value * stride, vector + 1, constraint + 1);
  }
}

}  // namespace troupe::formats

#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "proto/workflow.pb.h"

namespace troupe::formats {

using Constraints = google::protobuf::RepeatedPtrField<v1::Matrix::Constraint>;

// Numbers the combinations of a matrix, which must outlive it, without making any.
class Combinations {
 public:
  explicit Combinations(const v1::Matrix& matrix);

  // 0 without vectors.
  uint64_t size() const { return strides_.size() > 1 ? strides_.front() : 0; }

  bool is_excluded(uint64_t combination) const;

  // The index of the value that a vector has in a combination.
  int value_of(uint64_t combination, int vector) const;

  // How many combinations meet the constraints, excluded ones included.
  uint64_t count(const Constraints& constraints) const;

  // Visits in order those of them that are in [begin, end), in time that follows their number.
  void for_each(const Constraints& constraints, uint64_t begin, uint64_t end,
                const std::function<void(uint64_t)>& visit) const;

 private:
  struct Walk;
  void walk_block(const Walk& walk, uint64_t start, int vector, int constraint) const;

  const v1::Matrix& matrix_;
  std::vector<uint64_t> strides_;  // At i, the number of combinations of the vectors from i on.
};

}  // namespace troupe::formats

#pragma once

#include <cstdint>

#include "formats/workflow/reading.hpp"

namespace troupe::formats {

// Checks each strategy as far as it is literal, and adds up the jobs that a file is sure to make.
class LegCount {
 public:
  void add(const yaml::Entry& entry, const v1::JobSpec& job, Report& report);

 private:
  uint32_t legs_of(const yaml::Node& written, const v1::Template& strategy, Report& report);

  uint64_t legs_ = 0;
  uint64_t combinations_tried_ = 0;
};

}  // namespace troupe::formats

// What nodes offer and jobs ask for.
#pragma once

#include <cstddef>

namespace troupe::formats {

inline constexpr size_t kMaxLabels = 100;
inline constexpr size_t kMaxLabelBytes = 256;

}  // namespace troupe::formats

#pragma once

#include <chrono>

namespace troupe::entity {

using Duration = std::chrono::microseconds;

// Journal time advances with the writer's monotonic clock and resumes, after a restart, from its last committed
// value. It never steps, so timers use it.
struct JournalTime;
using Instant = std::chrono::time_point<JournalTime, Duration>;

using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

class Clock {
 public:
  virtual ~Clock() = default;

  // Since any fixed moment.
  virtual Duration monotonic() const = 0;
  virtual WallTime wall() const = 0;
};

}  // namespace troupe::entity

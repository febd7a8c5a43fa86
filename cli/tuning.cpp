#include "cli/tuning.hpp"

#include <absl/synchronization/mutex.h>
#include <malloc.h>

namespace troupe::cli {

void tune_libraries() {
  // Debian builds Abseil with its deadlock detector on, so every lock in gRPC would update a graph.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

  // Otherwise each page of a log is mapped, faulted in and unmapped again.
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
  // Each running step has a thread, and would have an arena.
  mallopt(M_ARENA_MAX, 4);
  // Fast bins are merged again at every large allocation, which costs more than they save.
  mallopt(M_MXFAST, 0);
}

}  // namespace troupe::cli

#pragma once

#include <string>

#include "actors/run/tables.hpp"

namespace troupe::actors {

// A run's jobs as clients see them, for one turn. Every change goes through here, which keeps the counts and the
// feed of changes true.
class JobTable {
 public:
  JobTable(v1::RunState& state, Turn& turn) : state_(state), turn_(turn) {}

  v1::JobRow get(LegId id) const { return turn_.get(kJobs, id.key()); }
  // Adds a queued job or, over an earlier one, starts it afresh.
  void queue(LegId id, const std::string& spec, const std::string& name);
  // Stores a row that came from `get`, with a new status.
  void put(LegId id, v1::JobRow row, v1::Status status);
  // The row is the same, but its waiting reason is not.
  void touch(LegId id);
  void remove(LegId id);

  v1::GetRunResponse page(const std::string& token) const;
  v1::WatchRunResponse changes(uint64_t cursor) const;

 private:
  void count(v1::Status status, int change);
  v1::Job view(LegId id, v1::JobRow row) const;
  std::string unmet_needs(uint32_t spec, const v1::SpecProgress& progress) const;

  v1::RunState& state_;
  Turn& turn_;
  std::string last_touched_;
};

}  // namespace troupe::actors

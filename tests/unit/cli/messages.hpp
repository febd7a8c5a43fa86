// Messages of the admin API, in a line each.
#pragma once

#include <string>

#include "proto/admin.pb.h"

namespace troupe::cli {

inline v1::LogEntry entry_of(std::string data, v1::LogEntry::Kind kind = v1::LogEntry::OUTPUT, uint32_t step = 1) {
  v1::LogEntry entry;
  entry.set_kind(kind);
  entry.set_step(step);
  entry.set_data(std::move(data));
  return entry;
}

// A job that has ended took a second and a half.
inline v1::Job job_of(const std::string& name, v1::Status status) {
  v1::Job job;
  job.set_id(name);
  job.set_spec(name);
  job.set_name(name);
  job.set_status(status);
  job.set_run_attempt(1);
  if (status == v1::STATUS_QUEUED || status == v1::STATUS_SKIPPED) return job;
  job.set_started_unix_ms(1000);
  if (status != v1::STATUS_RUNNING) job.set_ended_unix_ms(2500);
  return job;
}

}  // namespace troupe::cli

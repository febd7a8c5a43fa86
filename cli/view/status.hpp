// The words, marks and colours of a status.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "cli/view/table.hpp"
#include "proto/admin.pb.h"

namespace troupe::cli {

using Time = std::chrono::sys_time<std::chrono::milliseconds>;

Time wall_time();
inline Time time_of(int64_t unix_ms) { return Time(std::chrono::milliseconds(unix_ms)); }

// "3.1s ago"
std::string age_text(int64_t unix_ms, Time now);

bool has_ended(v1::Status status);

// From 1, even for a job that has none yet.
uint32_t attempt_of(const v1::Job& job);

// "queued", "running", "success", "failure", "cancelled" or "skipped".
std::string_view word_of(v1::Status status);
Colour colour_of(v1::Status status);

// The status's mark, then `text`, in its colour.
Cell marked(v1::Status status, std::string_view text);

// "3 succeeded, 1 failed", without those that are zero.
std::string counts_text(const v1::JobCounts& counts);

// How long a run, job or step took or has taken; empty if it never started.
std::string elapsed_text(int64_t started_unix_ms, int64_t ended_unix_ms, Time now);

template <typename Timed>
std::string elapsed_text(const Timed& timed, Time now) {
  return elapsed_text(timed.started_unix_ms(), timed.ended_unix_ms(), now);
}

// Why a run or job waits, or else why it ended as it did.
template <typename Explained>
const std::string& explanation_of(const Explained& explained) {
  return explained.waiting_reason().empty() ? explained.reason() : explained.waiting_reason();
}

}  // namespace troupe::cli

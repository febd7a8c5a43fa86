#include "cli/view/status.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/view/text.hpp"

namespace troupe::cli {
namespace {

struct Look {
  std::string_view word;
  std::string_view mark;
  Colour colour;
};

Look look_of(v1::Status status) {
  switch (status) {
    case v1::STATUS_RUNNING:
      return {"running", "●", Colour::kCyan};
    case v1::STATUS_SUCCESS:
      return {"success", "✓", Colour::kGreen};
    case v1::STATUS_FAILURE:
      return {"failure", "✗", Colour::kRed};
    case v1::STATUS_CANCELLED:
      return {"cancelled", "⊘", Colour::kYellow};
    case v1::STATUS_SKIPPED:
      return {"skipped", "–", Colour::kDim};
    default:
      return {"queued", "○", Colour::kDim};
  }
}

}  // namespace

Time wall_time() { return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()); }

std::string age_text(int64_t unix_ms, Time now) { return duration_text(now - time_of(unix_ms)) + " ago"; }

uint32_t attempt_of(const v1::Job& job) { return std::max(job.attempt(), 1U); }

bool has_ended(v1::Status status) { return status > v1::STATUS_RUNNING; }

std::string_view word_of(v1::Status status) { return look_of(status).word; }

Colour colour_of(v1::Status status) { return look_of(status).colour; }

Cell marked(v1::Status status, std::string_view text) {
  const Look look = look_of(status);
  return {fmt::format("{} {}", look.mark, text), look.colour};
}

std::string counts_text(const v1::JobCounts& counts) {
  std::string text;
  const auto add = [&text](uint32_t count, std::string_view what) {
    if (count > 0) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, what);
  };
  add(counts.running(), "running");
  add(counts.queued(), "queued");
  add(counts.failure(), "failed");
  add(counts.cancelled(), "cancelled");
  add(counts.success(), "succeeded");
  add(counts.skipped(), "skipped");
  return text;
}

std::string elapsed_text(int64_t started_unix_ms, int64_t ended_unix_ms, Time now) {
  if (started_unix_ms == 0) return {};
  return duration_text((ended_unix_ms == 0 ? now : time_of(ended_unix_ms)) - time_of(started_unix_ms));
}

}  // namespace troupe::cli

#include "actors/run/job_table.hpp"

#include <fmt/format.h>

#include <charconv>
#include <set>
#include <vector>

namespace troupe::actors {
namespace {

constexpr size_t kJobsPerPage = 1000;
constexpr size_t kMaxNeedsNamed = 3;
constexpr int kMaxNeedsSearched = 64;

}  // namespace

void JobTable::queue(LegId id, const std::string& spec, const std::string& name) {
  v1::JobRow row;
  v1::Job& job = *row.mutable_view();
  if (const auto earlier = turn_.find(kJobs, id.key())) job.set_status(earlier->view().status());
  job.set_id(id.text());
  job.set_spec(spec);
  job.set_name(name);
  job.set_run_attempt(state_.view().attempt());
  job.set_attempt(1);
  put(id, std::move(row), v1::STATUS_QUEUED);
}

void JobTable::put(LegId id, v1::JobRow row, v1::Status status) {
  count(row.view().status(), -1);
  count(status, 1);
  row.mutable_view()->set_status(status);
  turn_.put(kJobs, id.key(), row);
  touch(id);
}

void JobTable::touch(LegId id) {
  if (std::exchange(last_touched_, id.key()) == id.key()) return;
  state_.set_last_change(state_.last_change() + 1);
  v1::JobChange change;
  change.set_job(id.key());
  turn_.put(kChanges, ordered(state_.last_change()), change);
}

void JobTable::remove(LegId id) {
  count(get(id).view().status(), -1);
  turn_.remove(kJobs, id.key());
  turn_.put(kFormerJobs, id.key(), v1::JobRow());
}

void JobTable::count(v1::Status status, int change) {
  v1::JobCounts& counts = *state_.mutable_view()->mutable_counts();
  switch (status) {
    case v1::STATUS_QUEUED:
      return counts.set_queued(counts.queued() + change);
    case v1::STATUS_RUNNING:
      return counts.set_running(counts.running() + change);
    case v1::STATUS_SUCCESS:
      return counts.set_success(counts.success() + change);
    case v1::STATUS_FAILURE:
      return counts.set_failure(counts.failure() + change);
    case v1::STATUS_CANCELLED:
      return counts.set_cancelled(counts.cancelled() + change);
    case v1::STATUS_SKIPPED:
      return counts.set_skipped(counts.skipped() + change);
    default:
      return;
  }
}

v1::GetRunResponse JobTable::page(const std::string& token) const {
  uint64_t from = 0;
  std::from_chars(token.data(), token.data() + token.size(), from);
  auto rows = turn_.scan(kJobs, "", ordered(from), kJobsPerPage + 1);

  v1::GetRunResponse page;
  *page.mutable_run() = state_.view();
  page.set_cursor(state_.last_change());
  if (rows.size() > kJobsPerPage) {
    page.set_next_page_token(std::to_string(entity::from_ordered(rows.back().key)));
    rows.pop_back();
  }
  for (auto& row : rows) *page.add_jobs() = view(LegId::from_key(row.key), std::move(row.value));
  return page;
}

v1::WatchRunResponse JobTable::changes(uint64_t cursor) const {
  v1::WatchRunResponse page;
  std::set<std::string> seen;
  for (; cursor < state_.last_change() && seen.size() < kJobsPerPage; ++cursor) {
    const std::string key = turn_.get(kChanges, ordered(cursor + 1)).job();
    if (!seen.insert(key).second) continue;
    if (auto row = turn_.find(kJobs, key)) *page.add_jobs() = view(LegId::from_key(key), *std::move(row));
  }
  *page.mutable_run() = state_.view();
  page.set_cursor(cursor);
  page.set_more(cursor < state_.last_change());
  return page;
}

// The run answers for the jobs that it holds back. A launched job's reason is its group's or the scheduler's.
v1::Job JobTable::view(LegId id, v1::JobRow row) const {
  v1::Job job = std::move(*row.mutable_view());
  if (job.status() != v1::STATUS_QUEUED || row.launched()) return job;

  const v1::SpecProgress progress = turn_.get(kProgress, ordered(id.spec));
  if (state_.phase() == v1::RunState::GROUPED && !state_.view().waiting_reason().empty()) {
    job.set_waiting_reason(state_.view().waiting_reason());
  } else if (progress.unmet_needs() > 0) {
    job.set_waiting_reason(unmet_needs(id.spec, progress));
  } else if (progress.max_parallel() > 0 && progress.live_legs() >= progress.max_parallel()) {
    job.set_waiting_reason(fmt::format("max-parallel of '{}' is {}", progress.id(), progress.max_parallel()));
  } else {
    job.set_waiting_reason("its run is launching its jobs");
  }
  return job;
}

std::string JobTable::unmet_needs(uint32_t spec, const v1::SpecProgress& progress) const {
  const v1::SpecList needs = turn_.get(kNeeds, ordered(spec));
  std::vector<std::string> names;
  // Needs tend to end in the order written, so the open ones are among the last.
  const int first = std::max(0, needs.specs_size() - kMaxNeedsSearched);
  for (int i = first; i < needs.specs_size() && names.size() < kMaxNeedsNamed; ++i) {
    const v1::SpecProgress need = turn_.get(kProgress, ordered(needs.specs(i)));
    if (need.phase() != v1::SpecProgress::ENDED) names.push_back('\'' + need.id() + '\'');
  }
  if (names.size() < progress.unmet_needs()) {
    names.push_back(fmt::format("{} more of its jobs", progress.unmet_needs() - names.size()));
  }
  return fmt::format("needs {}", fmt::join(names, ", "));
}

}  // namespace troupe::actors

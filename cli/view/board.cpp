#include "cli/view/board.hpp"

#include <algorithm>

#include "cli/view/status.hpp"
#include "cli/view/text.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kMaxNameWidth = 40;

}  // namespace

size_t Board::update(const v1::Job& job) {
  const auto [entry, is_new] = by_id_.try_emplace(job.id(), lines_.size());
  const size_t index = entry->second;
  if (is_new) lines_.push_back({.spec_index = by_spec_.try_emplace(job.spec(), index).first->second});

  Line& line = lines_[index];
  if (job.name() != line.job.name()) {
    name_width_ = std::max(name_width_, std::min(width_of(printable(job.name())), kMaxNameWidth));
  }
  line.job = job;

  running_.erase(index);
  queued_.erase(index);
  if (!has_ended(job.status())) (job.status() == v1::STATUS_RUNNING ? running_ : queued_).insert(index);
  return index;
}

std::vector<const v1::Job*> Board::ended() const {
  std::vector<const Line*> lines;
  for (const Line& line : lines_) {
    if (has_ended(line.job.status())) lines.push_back(&line);
  }
  std::ranges::stable_sort(lines, {}, &Line::spec_index);

  std::vector<const v1::Job*> jobs;
  jobs.reserve(lines.size());
  for (const Line* line : lines) jobs.push_back(&line->job);
  return jobs;
}

}  // namespace troupe::cli

#include "cli/view/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "cli/view/text.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kMaxWaitingLines = 5;

std::string_view spinner_at(Time now) {
  static constexpr std::array kFrames = {"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};
  return kFrames.at(now.time_since_epoch().count() / 100 % kFrames.size());
}

std::vector<Cell> progress_row(const Board& board, size_t index, Time now) {
  const v1::Job& job = board.job(index);
  std::string name = clipped(printable(job.name()), board.name_width());
  if (job.attempt() > 1) name += fmt::format(", attempt {}", job.attempt());
  if (job.status() != v1::STATUS_RUNNING) return {marked(job.status(), name), {}, {job.waiting_reason(), Colour::kDim}};
  return {{fmt::format("{} {}", spinner_at(now), name), Colour::kCyan},
          {fmt::format("{:>6}", elapsed_text(job, now)), Colour::kDim},
          {job.waiting_reason().empty() ? board.step(index) : job.waiting_reason()}};
}

}  // namespace

std::string render_progress(const Board& board, Time now, Screen screen, const Palette& palette) {
  // Beside the jobs there are a blank line and the counts.
  const size_t room = std::max<size_t>(screen.rows / 2, 2) - 2;
  const size_t running = std::min(board.running().size(), room);
  const size_t waiting = std::min(room - running, kMaxWaitingLines);

  Table jobs;
  for (const size_t index : board.running() | std::views::take(running)) jobs.add(progress_row(board, index, now));
  for (const size_t index : board.queued() | std::views::take(waiting)) jobs.add(progress_row(board, index, now));

  const v1::Run& run = board.run();
  Table counts;
  counts.add({{clipped(printable(run.name()), screen.columns / 3), Colour::kBold},
              {elapsed_text(run.created_unix_ms(), 0, now), Colour::kDim},
              {counts_text(run.counts())},
              {explanation_of(run), Colour::kYellow}});
  return "\n" + jobs.render(palette, screen.columns - 1) + counts.render(palette, screen.columns - 1);
}

std::string render_waiting(const Board& board, const Palette& palette) {
  const v1::Run& run = board.run();
  Table table;
  if (!run.waiting_reason().empty()) table.add({marked(v1::STATUS_QUEUED, run.name()), {run.waiting_reason()}});
  for (const size_t index : board.queued() | std::views::take(kMaxWaitingLines)) {
    const v1::Job& job = board.job(index);
    if (!job.waiting_reason().empty()) table.add({marked(job.status(), job.name()), {job.waiting_reason()}});
  }
  return table.render(palette);
}

}  // namespace troupe::cli

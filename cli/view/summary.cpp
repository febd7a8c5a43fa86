#include "cli/view/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "cli/view/log_lines.hpp"
#include "cli/view/status.hpp"
#include "cli/view/text.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kMaxSummaryJobs = 30;
constexpr size_t kExcerptLines = 15;
constexpr size_t kExcerptWidth = 300;

int urgency_of(const v1::Job* job) {
  if (job->status() == v1::STATUS_FAILURE) return job->continue_on_error() ? 1 : 0;
  return job->status() == v1::STATUS_CANCELLED ? 2 : 3;
}

std::vector<Cell> summary_row(const v1::Job& job) {
  Cell name = marked(job.status(), job.name());
  std::string remark = job.reason();
  if (job.status() == v1::STATUS_FAILURE && job.continue_on_error()) {
    name.colour = Colour::kYellow;
    remark += remark.empty() ? "continue-on-error" : " (continue-on-error)";
  } else if (job.status() == v1::STATUS_CANCELLED || job.status() == v1::STATUS_SKIPPED) {
    remark = fmt::format("{}{}{}", word_of(job.status()), remark.empty() ? "" : ": ", remark);
  }
  const Colour colour = job.status() == v1::STATUS_FAILURE ? Colour::kPlain : Colour::kDim;
  return {name, {elapsed_text(job, time_of(job.ended_unix_ms())), Colour::kDim}, {remark, colour}};
}

// The last lines that a step wrote.
std::deque<std::string> last_lines(const std::vector<v1::LogEntry>& tail, const Palette& palette) {
  std::deque<std::string> last;
  LineAssembler assembler([&](const Lines& lines) {
    if (!is_step_output(lines.kind)) return;
    for (std::string_view rest = lines.text; !rest.empty();) {
      const std::string_view line = take_line(rest);
      if (lines.kind == v1::LogEntry::OUTPUT) {
        last.push_back(clipped(printable(settled(line, false)), kExcerptWidth));
      } else if (const auto shown = show_command(line)) {
        last.push_back(palette.paint(shown->colour, clipped(printable(shown->text), kExcerptWidth)));
      }
      if (last.size() > kExcerptLines) last.pop_front();
    }
  });
  for (const v1::LogEntry& entry : tail) assembler.add(entry);
  assembler.finish();
  return last;
}

std::string render_excerpt(const Excerpt& excerpt, const Palette& palette) {
  const v1::Step& step = excerpt.step;
  const std::string edge = palette.paint(Colour::kRed, "│");
  const std::string title = fmt::format("{} › {}", printable(excerpt.job_name), printable(step.name()));
  std::string text = fmt::format("{} {}\n", palette.paint(Colour::kRed, "╭"), palette.paint(Colour::kBold, title));
  for (const std::string& line : last_lines(excerpt.tail, palette)) text += fmt::format("{} {}\n", edge, line);

  std::string ending = printable(step.reason());
  const std::string code = fmt::format("code {}", step.exit_code());
  if (step.exit_code() != 0 && !ending.contains(code)) ending = "exit " + code + (ending.empty() ? "" : ": ") + ending;
  text += palette.paint(Colour::kRed, "╰ " + (ending.empty() ? "failed" : ending)) + "\n";

  if (excerpt.logs_command.empty()) return text;
  return text + fmt::format("  {} {}\n", palette.paint(Colour::kDim, "Whole log:"), printable(excerpt.logs_command));
}

std::string_view verb_of(v1::Status status) {
  if (status == v1::STATUS_SUCCESS) return "succeeded";
  if (status == v1::STATUS_FAILURE) return "failed";
  return status == v1::STATUS_CANCELLED ? "was cancelled" : "was skipped";
}

}  // namespace

std::optional<v1::Step> failing_step(const v1::JobDetail& detail) {
  const auto step = std::ranges::find(detail.steps(), v1::STATUS_FAILURE, &v1::Step::conclusion);
  return step == detail.steps().end() ? std::nullopt : std::optional(*step);
}

std::vector<const v1::Job*> notable_jobs(std::vector<const v1::Job*> jobs) {
  std::ranges::stable_sort(jobs, {}, urgency_of);
  jobs.resize(std::min(jobs.size(), kMaxSummaryJobs));
  return jobs;
}

std::string render_summary(const v1::Run& run, const std::vector<const v1::Job*>& jobs,
                           std::span<const Excerpt> excerpts, const Palette& palette) {
  const std::vector<const v1::Job*> listed = notable_jobs(jobs);
  Table table;
  for (const v1::Job* job : listed) table.add(summary_row(*job));
  std::string text = "\n" + table.render(palette);
  if (listed.size() < jobs.size()) {
    text += palette.paint(Colour::kDim, fmt::format("  and {} more", jobs.size() - listed.size())) + "\n";
  }
  for (const Excerpt& excerpt : excerpts) text += "\n" + render_excerpt(excerpt, palette);
  return text + "\n" + render_verdict(run, palette);
}

std::string render_verdict(const v1::Run& run, const Palette& palette) {
  const std::string elapsed = elapsed_text(run, time_of(run.ended_unix_ms()));
  const std::string_view preposition = run.status() == v1::STATUS_SUCCESS ? "in" : "after";
  std::string verdict = fmt::format("{} {}", run.name(), verb_of(run.status()));
  if (!elapsed.empty()) verdict += fmt::format(" {} {}", preposition, elapsed);
  if (!run.reason().empty()) verdict += ": " + run.reason();

  Table table;
  table.add({marked(run.status(), verdict), {counts_text(run.counts()), Colour::kDim}});
  return table.render(palette);
}

}  // namespace troupe::cli

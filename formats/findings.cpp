#include "formats/findings.hpp"

#include <fmt/core.h>

namespace troupe::formats {
namespace {

constexpr size_t kMaxFindings = 1000;

}  // namespace

void Findings::add(Diagnostic diagnostic) {
  kept_.insert(std::move(diagnostic));
  // One more than is listed marks where the rest begin.
  if (kept_.size() > kMaxFindings + 1) kept_.erase(std::prev(kept_.end()));
}

bool Findings::has_one_at(const Diagnostic& diagnostic) const {
  const auto next = kept_.lower_bound({diagnostic.line, diagnostic.column, ""});
  return next != kept_.end() && next->line == diagnostic.line && next->column == diagnostic.column;
}

bool Findings::overflowed() const { return kept_.size() > kMaxFindings; }

std::vector<Diagnostic> Findings::list() const {
  std::vector<Diagnostic> diagnostics(kept_.begin(), kept_.end());
  if (overflowed()) diagnostics.back().message = fmt::format("more follow; only the first {} are listed", kMaxFindings);
  return diagnostics;
}

}  // namespace troupe::formats

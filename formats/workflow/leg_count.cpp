#include "formats/workflow/leg_count.hpp"

#include <fmt/core.h>

#include "formats/workflow/combinations.hpp"
#include "formats/workflow/evaluate.hpp"
#include "formats/workflow/matrix.hpp"
#include "formats/workflow/matrix_plan.hpp"

namespace troupe::formats {
namespace {

void check_vectors_have_values(const yaml::Node& strategy, Report& report) {
  const yaml::Node* matrix = strategy.find("matrix");
  if (matrix == nullptr) return;
  for (const auto& [name, values] : matrix->entries()) {
    const bool is_vector = name.text() != "include" && name.text() != "exclude" && !is_expression(name);
    if (is_vector && values.is_sequence() && values.items().empty()) report.error(values, empty_vector(name.text()));
  }
}

}  // namespace

void LegCount::add(const yaml::Entry& entry, const v1::JobSpec& job, Report& report) {
  if (legs_ > kMaxJobsPerRun) return;
  const yaml::Node* strategy = entry.value.find("strategy");
  legs_ += strategy != nullptr ? legs_of(*strategy, job.strategy(), report) : 1;
  if (legs_ > kMaxJobsPerRun) {
    report.error(entry.key, fmt::format("with this job, the run is past the limit of {} jobs", kMaxJobsPerRun));
  }
}

uint32_t LegCount::legs_of(const yaml::Node& written, const v1::Template& strategy, Report& report) {
  // Many large matrices would make a small file slow to check. Those left out are still checked when they run.
  const bool has_tried_enough = combinations_tried_ > 4 * kMaxCombinations;
  if (has_tried_enough || has_expression(written)) {
    check_vectors_have_values(written, report);
    return 1;
  }

  const auto evaluated = evaluate_strategy(strategy, Scope{});
  if (!evaluated) {
    combinations_tried_ += kMaxCombinations / 10;
    report.error(evaluated.error());
    return 1;
  }
  combinations_tried_ += Combinations(evaluated->matrix()).size();
  return evaluated->total();
}

}  // namespace troupe::formats

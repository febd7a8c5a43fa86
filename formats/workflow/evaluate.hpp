// Gives the templates of a checked workflow their values. An error carries the position of the template at fault. An
// absent template gives the default of its key.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/diagnostic.hpp"
#include "formats/expression/expression.hpp"
#include "proto/workflow.pb.h"

namespace troupe::formats {

// Any template. A string that is one whole expression keeps the type of its result. Null if absent.
Checked<Value> evaluate(const v1::Template& source, const Scope& scope);

// An `if`, with or without `${{ }}`. Unless it calls a status function, `success()` must hold too.
Checked<bool> evaluate_condition(const v1::Template& source, const Scope& scope);

// A name, a script or a directory. Empty if absent. May be invalid UTF-8 if a context is.
Checked<std::string> evaluate_text(const v1::Template& source, const Scope& scope);

// `continue-on-error`.
Checked<bool> evaluate_flag(const v1::Template& source, const Scope& scope, bool fallback);

// `timeout-minutes` and `cancel-timeout-minutes`; fractions work.
Checked<std::optional<std::chrono::milliseconds>> evaluate_minutes(const v1::Template& source, const Scope& scope);

// `env`, `with`, `outputs` and `defaults.run`, in the order written.
Checked<std::vector<std::pair<std::string, std::string>>> evaluate_variables(const v1::Template& source,
                                                                             const Scope& scope);

// `runs-on`: at least one label; case-folded, sorted, unique and valid UTF-8.
Checked<std::vector<std::string>> evaluate_labels(const v1::Template& source, const Scope& scope);

struct Concurrency {
  std::string group;  // Valid UTF-8 and not empty. Groups that differ only in case are the same: compare it folded.
  bool cancel_in_progress = false;
  bool queue_max = false;  // `queue: max`
};

// Nothing if absent or if the group is empty.
Checked<std::optional<Concurrency>> evaluate_concurrency(const v1::Template& source, const Scope& scope);

// `strategy`, ready for `expand_matrix`. Its `total` is from 1 to kMaxJobsPerRun.
Checked<v1::Strategy> evaluate_strategy(const v1::Template& source, const Scope& scope);

}  // namespace troupe::formats

#pragma once

#include "formats/expression/expression.hpp"
#include "proto/assignment.pb.h"

namespace troupe::actors {

// The `github` context, as far as it is the same for every job of a run.
formats::Value::Object github_context(const v1::RunFacts& run);

// A scope with `github`, `inputs` and `vars`.
formats::Scope run_scope(const v1::RunFacts& run);

}  // namespace troupe::actors

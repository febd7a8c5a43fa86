#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/diagnostic.hpp"
#include "proto/workflow.pb.h"

namespace troupe::formats {

inline constexpr size_t kMaxWorkflowBytes = size_t{32} << 20;

// Limits on the serialized parts of a workflow, so that each fits in one message.
inline constexpr size_t kMaxJobBodyBytes = size_t{512} << 10;
inline constexpr size_t kMaxStrategyBytes = size_t{2} << 20;
inline constexpr size_t kMaxJobSettingsBytes = size_t{128} << 10;  // The other templates of a job, together.
inline constexpr size_t kMaxHeaderBytes = size_t{128} << 10;

// A workflow can run if both lists are empty. Each is in the order of the file.
struct ParsedWorkflow {
  v1::Workflow workflow;                // Not to be used if there are errors.
  std::vector<Diagnostic> errors;       // What GitHub refuses too, or is past a limit.
  std::vector<Diagnostic> unsupported;  // Valid syntax that Troupe cannot run.
};

// Parses and checks a whole GitHub Actions workflow.
//
// With `only_jobs`, the result keeps those jobs and all that they need, renumbered, and `unsupported` and the header's
// checkout fields leave out the other jobs.
ParsedWorkflow parse_workflow(std::string_view text, std::span<const std::string> only_jobs = {});

// Whether the text has `services` at its top level, and neither `jobs` nor `on`.
bool looks_like_compose(std::string_view text);

}  // namespace troupe::formats

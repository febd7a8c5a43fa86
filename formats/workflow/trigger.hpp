// What starts a run: its event and its inputs.
#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/expression/expression.hpp"
#include "proto/workflow.pb.h"

namespace troupe::formats {

// `asked` if not empty; else workflow_dispatch if inputs are given; else push if it is listed; else the first listed.
std::string choose_event(const v1::WorkflowHeader& header, std::string_view asked, bool has_inputs);

// The `inputs` context: an object of typed values, with defaults filled in. Refuses by name an input that is unknown,
// required and missing, or not of its type. `scope` is for the defaults of workflow_call, which may be expressions.
std::expected<Value, std::string> resolve_inputs(const v1::WorkflowHeader& header, std::string_view event,
                                                 const std::vector<std::pair<std::string, std::string>>& given,
                                                 const Scope& scope = {});

}  // namespace troupe::formats

#pragma once

#include <optional>
#include <string_view>

#include "proto/keeper.pb.h"

namespace troupe::keeper {

// Parses `::name key=value,key=value::value` as GitHub's runner does. The line may be indented and may have its line
// break. The name comes in lower case, and need not be that of any command.
std::optional<v1::WorkflowCommand> parse_workflow_command(std::string_view line);

// Whether GitHub's runner has a command of this lower-case name.
bool is_workflow_command(std::string_view name);

std::string ascii_lower_case(std::string_view text);

}  // namespace troupe::keeper

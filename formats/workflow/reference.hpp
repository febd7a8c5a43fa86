// The forms of `uses`.
#pragma once

#include <string_view>

namespace troupe::formats {

// owner/repository[/path]@ref, ./path or docker://image.
bool is_action_reference(std::string_view uses);

// owner/repository/path.yml@ref or ./path.yml.
bool is_workflow_reference(std::string_view uses);

}  // namespace troupe::formats

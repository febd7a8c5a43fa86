// The built-in actions/checkout.
#pragma once

#include <string_view>

namespace troupe::v1 {
class Workflow;
}

namespace troupe::formats {

// Whether `uses` names actions/checkout, at any version.
bool is_checkout(std::string_view uses);

// Whether the built-in action does what this input asks. `value` is as written, not evaluated.
bool is_supported_checkout_input(std::string_view name, std::string_view value);

// Sets `checks_out` and `checkout_depth` of the header from the steps of the jobs.
void summarize_checkouts(v1::Workflow& workflow);

}  // namespace troupe::formats

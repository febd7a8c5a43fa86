#pragma once

#include <string_view>

namespace troupe::formats {

// Whether `uses` names actions/checkout, at any version.
bool is_checkout(std::string_view uses);

}  // namespace troupe::formats

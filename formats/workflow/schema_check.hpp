#pragma once

#include <string_view>

#include "formats/findings.hpp"
#include "formats/yaml/node.hpp"

namespace troupe::formats {

// Adds every place where a workflow breaks the schema: its keys, kinds of value and expressions. `source` is the text
// that `root` comes from.
void check_schema(const yaml::Node& root, std::string_view source, Findings& errors);

}  // namespace troupe::formats

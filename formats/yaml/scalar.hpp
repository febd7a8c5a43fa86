// The types of scalars, by the core schema of YAML 1.2: `on`, `yes` and `2001-01-01` are strings.
#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>

#include "formats/yaml/node.hpp"

namespace troupe::formats::yaml {

std::optional<double> plain_number(std::string_view text);

// `tag` is empty if none is written. A scalar is plain if it has no quotes and is no block.
std::expected<Node::Kind, std::string> scalar_kind(std::string_view text, std::string_view tag, bool is_plain);

}  // namespace troupe::formats::yaml

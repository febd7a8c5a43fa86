// From YAML nodes to templates.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "formats/expression/parser.hpp"
#include "formats/yaml/node.hpp"

namespace troupe::v1 {
class Template;
}

namespace troupe::formats {

// A scalar as the text that GitHub makes of it: `1.10` is "1.1", and null is empty.
std::string text_of(const yaml::Node& node);

// Whether the node is a string that must be evaluated.
bool is_expression(const yaml::Node& node);

// Whether any key or value in the node is.
bool has_expression(const yaml::Node& node);

// The items of a sequence, or any other node by itself.
std::span<const yaml::Node> one_or_more(const yaml::Node& node);

using ExpressionTest = std::function<bool(const Expression&)>;

// Whether any part of any expression in the node satisfies `test`. A condition, and the value of any `if` inside the
// node, is an expression even without `${{ }}`. Only text whose folded form contains `clue` is parsed.
bool any_expression(const yaml::Node& node, bool is_condition, std::string_view clue, const ExpressionTest& test);

void fill_template(const yaml::Node& node, v1::Template& result);

}  // namespace troupe::formats

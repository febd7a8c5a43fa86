#include "formats/workflow/template.hpp"

#include <algorithm>

#include "formats/expression/interpolation.hpp"
#include "formats/number.hpp"
#include "formats/text.hpp"
#include "proto/workflow.pb.h"

namespace troupe::formats {
namespace {

bool expression_satisfies(std::string_view text, const ExpressionTest& test) {
  const auto expression = parse_expression(text);
  return expression && expression->find(test) != nullptr;
}

}  // namespace

std::string text_of(const yaml::Node& node) {
  if (node.is_number()) return number_to_text(node.number());
  if (node.is_bool()) return node.is_true() ? "true" : "false";
  if (!node.is_string()) return {};
  if (auto literal = escaped_literal(node.text())) return std::move(*literal);
  return std::string(node.text());
}

bool is_expression(const yaml::Node& node) { return is_interpolated(node.text()) && !escaped_literal(node.text()); }

bool has_expression(const yaml::Node& node) {
  const auto in_entry = [](const yaml::Entry& entry) {
    return is_expression(entry.key) || has_expression(entry.value);
  };
  return is_expression(node) || std::ranges::any_of(node.items(), has_expression) ||
         std::ranges::any_of(node.entries(), in_entry);
}

std::span<const yaml::Node> one_or_more(const yaml::Node& node) {
  return node.is_sequence() ? node.items() : std::span(&node, 1);
}

bool any_expression(const yaml::Node& node, bool is_condition, std::string_view clue, const ExpressionTest& test) {
  if (node.is_scalar() && !fold_case(node.text()).contains(clue)) return false;
  if (is_expression(node)) {
    const auto segments = split_interpolation(node.text());
    return segments && std::ranges::any_of(*segments, [&](const Segment& segment) {
             return segment.is_expression && expression_satisfies(segment.text, test);
           });
  }
  if (node.is_scalar()) return is_condition && expression_satisfies(text_of(node), test);

  const auto in_item = [&](const yaml::Node& item) { return any_expression(item, false, clue, test); };
  const auto in_entry = [&](const yaml::Entry& entry) {
    return in_item(entry.key) || any_expression(entry.value, entry.key.text() == "if", clue, test);
  };
  return std::ranges::any_of(node.items(), in_item) || std::ranges::any_of(node.entries(), in_entry);
}

void fill_template(const yaml::Node& node, v1::Template& result) {
  result.set_line(node.line());
  result.set_column(node.column());
  switch (node.kind()) {
    case yaml::Node::Kind::kNull:
      return result.set_null(true);
    case yaml::Node::Kind::kBool:
      return result.set_boolean(node.is_true());
    case yaml::Node::Kind::kNumber:
      return result.set_number(node.number());
    case yaml::Node::Kind::kString:
      return is_expression(node) ? result.set_interpolated(std::string(node.text())) : result.set_text(text_of(node));
    case yaml::Node::Kind::kSequence: {
      auto& sequence = *result.mutable_sequence();
      for (const yaml::Node& item : node.items()) fill_template(item, *sequence.add_items());
      return;
    }
    case yaml::Node::Kind::kMapping: {
      auto& mapping = *result.mutable_mapping();
      for (const auto& [key, value] : node.entries()) {
        v1::Template::Entry& entry = *mapping.add_entries();
        fill_template(key, *entry.mutable_key());
        fill_template(value, *entry.mutable_value());
      }
      return;
    }
  }
}

}  // namespace troupe::formats

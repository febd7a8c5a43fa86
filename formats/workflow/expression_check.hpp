#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "formats/findings.hpp"
#include "formats/workflow/schema.hpp"
#include "formats/yaml/node.hpp"
#include "formats/yaml/source.hpp"

namespace troupe::formats {

// Checks that expressions parse and use only the names that their key allows.
class ExpressionCheck {
 public:
  // `source` is the text that the nodes come from.
  ExpressionCheck(std::string_view source, Findings& errors) : source_(source), errors_(errors) {}

  // A string with `${{ }}` in it.
  void check_interpolation(const yaml::Node& node, schema::Names allowed);

  // An `if` without `${{ }}`.
  void check_bare(const yaml::Node& node, schema::Names allowed);

 private:
  // Aliases can repeat a long text thousands of times; it is checked, and blamed, once.
  bool is_repeat(const yaml::Node& node, schema::Names allowed);

  // In a script of many lines, points at the expression rather than at the start of the script.
  Diagnostic locate(const yaml::Node& node, std::string_view expression, std::string message);

  std::string_view source_;
  std::optional<yaml::SourceLines> lines_;
  std::set<std::pair<const char*, schema::Names>> long_texts_seen_;
  Findings& errors_;
};

}  // namespace troupe::formats

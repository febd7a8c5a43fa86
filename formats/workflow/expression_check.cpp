#include "formats/workflow/expression_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "formats/expression/interpolation.hpp"
#include "formats/expression/lexer.hpp"
#include "formats/expression/parser.hpp"
#include "formats/spelling.hpp"
#include "formats/text.hpp"
#include "formats/workflow/template.hpp"

namespace troupe::formats {
namespace {

struct ContextName {
  std::string_view name;
  schema::Names bit;
};

constexpr auto kContextNames = std::to_array<ContextName>({
    {"github", schema::kGithub},
    {"inputs", schema::kInputs},
    {"vars", schema::kVars},
    {"needs", schema::kNeeds},
    {"strategy", schema::kStrategy},
    {"matrix", schema::kMatrix},
    {"secrets", schema::kSecrets},
    {"steps", schema::kSteps},
    {"job", schema::kJob},
    {"runner", schema::kRunner},
    {"env", schema::kEnv},
    {"jobs", schema::kJobs},
});

// What must be allowed for this part of an expression; all bits for a context that does not exist.
schema::Names names_used_by(const Expression& part) {
  if (part.calls(Function::Family::kFiles)) return schema::kHashFiles;
  if (part.calls(Function::Family::kStatus)) {
    return part.operands.empty() ? schema::kStatusFunctions : schema::kStatusOfJobs;
  }
  if (part.kind != Expression::Kind::kContext) return 0;
  for (const auto& [name, bit] : kContextNames) {
    if (equal_ignoring_case(name, part.value.as_string())) return bit;
  }
  return ~schema::Names{0};
}

std::string why_not_allowed(const Expression& part, schema::Names allowed) {
  if (part.calls(Function::Family::kFiles)) return "hashFiles is available only in steps";
  if (part.calls(Function::Family::kStatus)) {
    const bool is_condition = (allowed & schema::kStatusFunctions) != 0;
    return fmt::format("{}() {}", part.function->name, is_condition ? "takes no arguments here" : "works only in 'if'");
  }

  std::vector<std::string_view> available;
  for (const auto& [name, bit] : kContextNames) {
    if ((allowed & bit) != 0) available.push_back(name);
  }
  const std::string& name = part.value.as_string();
  if (names_used_by(part) == ~schema::Names{0})
    return "unknown context " + in_quotes(name) + suggestion(name, available);
  return "the context " + in_quotes(name) + " is not available here" + listing(available);
}

std::optional<std::string> problem_with(std::string_view text, schema::Names allowed) {
  const auto expression = parse_expression(text);
  if (!expression) return in_expression(expression.error(), text);
  const Expression* denied =
      expression->find([allowed](const Expression& part) { return (names_used_by(part) & ~allowed) != 0; });
  if (denied == nullptr) return std::nullopt;
  return in_expression(why_not_allowed(*denied, allowed), text);
}

}  // namespace

void ExpressionCheck::check_interpolation(const yaml::Node& node, schema::Names allowed) {
  if (is_repeat(node, allowed)) return;
  if (allowed == 0) return errors_.add(node.diagnostic("an expression is not allowed here"));
  if (count_characters(node.text()) > kMaxExpressionCharacters) {
    return errors_.add(node.diagnostic(
        fmt::format("text with expressions may have at most {} characters; pass the values through 'env'",
                    kMaxExpressionCharacters)));
  }

  const auto segments = split_interpolation(node.text());
  if (!segments) return errors_.add(node.diagnostic(segments.error()));
  for (const auto& [text, is_expression] : *segments) {
    if (!is_expression) continue;
    if (text == "insert") {
      errors_.add(locate(node, text, "${{ insert }} may only be a whole key"));
    } else if (auto problem = problem_with(text, allowed)) {
      errors_.add(locate(node, text, std::move(*problem)));
    }
  }
}

void ExpressionCheck::check_bare(const yaml::Node& node, schema::Names allowed) {
  if (is_repeat(node, allowed)) return;
  if (auto problem = problem_with(text_of(node), allowed)) errors_.add(node.diagnostic(std::move(*problem)));
}

bool ExpressionCheck::is_repeat(const yaml::Node& node, schema::Names allowed) {
  constexpr size_t kLongTextBytes = 200;
  return node.text().size() >= kLongTextBytes && !long_texts_seen_.emplace(node.text().data(), allowed).second;
}

Diagnostic ExpressionCheck::locate(const yaml::Node& node, std::string_view expression, std::string message) {
  const std::string_view text = node.text();
  if (!text.contains('\n') || errors_.overflowed()) return node.diagnostic(std::move(message));
  if (!lines_) lines_.emplace(source_);

  // Only a `|` block keeps its lines as the file has them, so the guess is checked against the file.
  const std::string_view before =
      text.substr(0, text.rfind("${{", static_cast<size_t>(expression.data() - text.data())));
  const std::string_view from_opening = text.substr(before.size(), text.find('\n', before.size()) - before.size());
  const auto number = node.line() + 1 + static_cast<uint32_t>(std::ranges::count(before, '\n'));
  std::string_view line = lines_->line(number);
  if (!line.ends_with(from_opening)) return node.diagnostic(std::move(message));
  line.remove_suffix(from_opening.size());
  return {number, static_cast<uint32_t>(count_characters(line) + 1), std::move(message)};
}

}  // namespace troupe::formats

#include "formats/expression/expression.hpp"

#include "formats/expression/evaluator.hpp"
#include "formats/expression/parser.hpp"
#include "formats/spelling.hpp"
#include "formats/text.hpp"

namespace troupe::formats {

std::expected<Value, std::string> evaluate_expression(std::string_view text, const Scope& scope) {
  const auto expression = parse_expression(text);
  if (!expression) return std::unexpected(expression.error());

  const Expression* unknown = expression->find([&](const Expression& part) {
    return part.kind == Expression::Kind::kContext && scope.contexts.find(part.value.as_string()) == nullptr;
  });
  if (unknown == nullptr) return Evaluator(scope).evaluate(*expression);

  std::vector<std::string_view> known;
  for (const auto& [name, context] : scope.contexts) known.emplace_back(name);
  const std::string& name = unknown->value.as_string();
  return std::unexpected("unknown context " + in_quotes(name) + suggestion(name, known));
}

}  // namespace troupe::formats

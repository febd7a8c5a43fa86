#include "formats/expression/evaluator.hpp"

#include <algorithm>
#include <span>

#include "formats/expression/comparison.hpp"

namespace troupe::formats {
namespace {

const Value* child_at(const Value& container, const Value& index) {
  if (container.is_object()) return index.is_primitive() ? container.find(to_text(index)) : nullptr;
  if (!container.is_array()) return nullptr;
  const Value::Array& items = container.as_array();
  const double position = to_number(index);
  const bool in_range = position >= 0 && position < static_cast<double>(items.size());
  return in_range ? &items[static_cast<size_t>(position)] : nullptr;
}

bool comparison_holds(Expression::Kind kind, const Value& left, const Value& right) {
  if (kind == Expression::Kind::kEqual) return equal_loosely(left, right);
  if (kind == Expression::Kind::kNotEqual) return !equal_loosely(left, right);

  const std::partial_ordering order = compare_loosely(left, right);
  if (kind == Expression::Kind::kLess) return std::is_lt(order);
  if (kind == Expression::Kind::kLessOrEqual) return std::is_lteq(order);
  return kind == Expression::Kind::kGreater ? std::is_gt(order) : std::is_gteq(order);
}

size_t text_bytes(const Value& value) { return value.is_string() ? value.as_string().size() : 0; }

}  // namespace

std::expected<Value, std::string> Evaluator::evaluate(const Expression& expression) {
  Outcome outcome = visit(expression);
  if (!outcome) return std::unexpected(std::move(outcome.error()));
  return std::move(outcome->value);
}

bool Evaluator::spend(size_t bytes) {
  if (bytes > bytes_left_) return false;
  bytes_left_ -= bytes;
  return true;
}

Evaluator::Outcome Evaluator::visit(const Expression& expression) {
  switch (expression.kind) {
    case Expression::Kind::kLiteral:
      return Operand{expression.value};
    case Expression::Kind::kContext:
      return visit_context(expression);
    case Expression::Kind::kCall:
      return expression.function->apply != nullptr ? visit_call(expression) : visit_case(expression);
    case Expression::Kind::kIndex:
      return visit_index(expression);
    case Expression::Kind::kFilter:
      return visit_filter(expression);
    case Expression::Kind::kNot:
      return visit_not(expression);
    case Expression::Kind::kAnd:
    case Expression::Kind::kOr:
      return visit_logic(expression);
    default:
      return visit_comparison(expression);
  }
}

Evaluator::Outcome Evaluator::visit_context(const Expression& expression) const {
  const Value* context = scope_.contexts.find(expression.value.as_string());
  return Operand{context != nullptr ? *context : Value()};
}

Evaluator::Outcome Evaluator::visit_call(const Expression& expression) {
  Value::Array arguments;
  arguments.reserve(expression.operands.size());
  for (const Expression& operand : expression.operands) {
    Outcome argument = visit(operand);
    if (!argument) return argument;
    arguments.push_back(std::move(argument->value));
  }

  auto result = expression.function->apply({arguments, scope_, bytes_left_});
  if (!result) return std::unexpected(std::move(result.error()));
  // Only fromJSON makes a container, which grows with the text it is given.
  if (!spend(text_bytes(result->is_primitive() ? *result : arguments.front()))) return result_too_large();
  return Operand{std::move(*result)};
}

Evaluator::Outcome Evaluator::visit_case(const Expression& expression) {
  const std::vector<Expression>& operands = expression.operands;
  for (size_t i = 0; i + 1 < operands.size(); i += 2) {
    Outcome condition = visit(operands[i]);
    if (!condition) return condition;
    if (!condition->value.is_bool()) {
      return std::unexpected("a condition of case must be a boolean, not " +
                             std::string(describe(condition->value.kind())));
    }
    if (condition->value.as_bool()) return visit(operands[i + 1]);
  }
  return visit(operands.back());
}

Evaluator::Outcome Evaluator::visit_index(const Expression& expression) {
  Outcome source = visit(expression.operands[0]);
  if (!source) return source;
  Outcome index = visit(expression.operands[1]);
  if (!index) return index;

  if (!source->filtered) {
    const Value* child = child_at(source->value, index->value);
    return Operand{child != nullptr ? *child : Value()};
  }
  Value::Array items;
  for (const Value& container : source->value.as_array()) {
    const Value* child = child_at(container, index->value);
    if (child != nullptr && !collect(*child, items)) return result_too_large();
  }
  return Operand{std::move(items), true};
}

Evaluator::Outcome Evaluator::visit_filter(const Expression& expression) {
  Outcome source = visit(expression.operands[0]);
  if (!source) return source;

  std::span<const Value> containers(&source->value, 1);
  if (source->filtered) containers = source->value.as_array();
  Value::Array items;
  for (const Value& container : containers) {
    if (!collect_children(container, items)) return result_too_large();
  }
  return Operand{std::move(items), true};
}

Evaluator::Outcome Evaluator::visit_not(const Expression& expression) {
  Outcome operand = visit(expression.operands[0]);
  if (!operand) return operand;
  return Operand{!truthy(operand->value)};
}

Evaluator::Outcome Evaluator::visit_logic(const Expression& expression) {
  const bool decisive = expression.kind == Expression::Kind::kOr;
  Outcome last;
  for (const Expression& operand : expression.operands) {
    last = visit(operand);
    if (!last || truthy(last->value) == decisive) break;
  }
  return last;
}

Evaluator::Outcome Evaluator::visit_comparison(const Expression& expression) {
  Outcome left = visit(expression.operands[0]);
  if (!left) return left;
  Outcome right = visit(expression.operands[1]);
  if (!right) return right;
  return Operand{comparison_holds(expression.kind, left->value, right->value)};
}

bool Evaluator::collect(const Value& item, Value::Array& items) {
  items.push_back(item);
  return spend(sizeof(void*) + text_bytes(item));
}

bool Evaluator::collect_children(const Value& container, Value::Array& items) {
  if (container.is_array()) {
    return std::ranges::all_of(container.as_array(), [&](const Value& item) { return collect(item, items); });
  }
  if (container.is_object()) {
    return std::ranges::all_of(container.as_object(),
                               [&](const auto& member) { return collect(member.second, items); });
  }
  return true;
}

}  // namespace troupe::formats

#pragma once

#include <cstddef>
#include <expected>
#include <string>

#include "formats/expression/expression.hpp"
#include "formats/expression/parser.hpp"

namespace troupe::formats {

// Evaluates syntax trees in a scope, which must outlive it. A context that the scope lacks is null. All that one
// evaluator produces counts against one allowance of kMaxResultBytes.
class Evaluator {
 public:
  explicit Evaluator(const Scope& scope) : scope_(scope) {}

  std::expected<Value, std::string> evaluate(const Expression& expression);

  // Counts bytes that the caller makes of results. False once the allowance is used up.
  bool spend(size_t bytes);

 private:
  struct Operand {
    Value value;
    bool filtered = false;  // An array made by `*`: a selection applies to each of its items.
  };
  using Outcome = std::expected<Operand, std::string>;

  Outcome visit(const Expression& expression);
  Outcome visit_context(const Expression& expression) const;
  Outcome visit_call(const Expression& expression);
  Outcome visit_case(const Expression& expression);
  Outcome visit_index(const Expression& expression);
  Outcome visit_filter(const Expression& expression);
  Outcome visit_not(const Expression& expression);
  Outcome visit_logic(const Expression& expression);
  Outcome visit_comparison(const Expression& expression);

  // Adds a copy of `item`. False once the allowance is used up.
  bool collect(const Value& item, Value::Array& items);
  bool collect_children(const Value& container, Value::Array& items);

  const Scope& scope_;
  size_t bytes_left_ = kMaxResultBytes;
};

}  // namespace troupe::formats

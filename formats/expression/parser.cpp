#include "formats/expression/parser.hpp"

#include <fmt/core.h>

#include <array>
#include <optional>
#include <span>

#include "formats/expression/lexer.hpp"
#include "formats/text.hpp"

namespace troupe::formats {
namespace {

constexpr size_t kMaxExpressionDepth = 50;

struct Operator {
  std::string_view symbol;
  Expression::Kind kind;
};

constexpr auto kEqualities = std::to_array<Operator>({
    {"==", Expression::Kind::kEqual},
    {"!=", Expression::Kind::kNotEqual},
});
constexpr auto kOrderings = std::to_array<Operator>({
    {"<", Expression::Kind::kLess},
    {"<=", Expression::Kind::kLessOrEqual},
    {">", Expression::Kind::kGreater},
    {">=", Expression::Kind::kGreaterOrEqual},
});

Expression applied(Expression::Kind kind, Expression first) {
  Expression result{.kind = kind};
  result.operands.push_back(std::move(first));
  return result;
}

// Recursive descent, with one method for each level of precedence. `depth` is that of the part being read. The first
// error skips to the end of the tokens, where every method returns at once.
class ExpressionParser {
 public:
  explicit ExpressionParser(std::span<const Token> tokens) : tokens_(tokens) {}

  std::expected<Expression, std::string> parse() && {
    if (at_end()) return Expression{};
    Expression result = disjunction(1);
    if (!at_end()) fail_at_next_token();
    if (error_) return std::unexpected(std::move(*error_));
    return result;
  }

 private:
  using Level = Expression (ExpressionParser::*)(size_t depth);

  Expression disjunction(size_t depth) {
    return series({"||", Expression::Kind::kOr}, &ExpressionParser::conjunction, depth);
  }
  Expression conjunction(size_t depth) {
    return series({"&&", Expression::Kind::kAnd}, &ExpressionParser::equality, depth);
  }
  Expression equality(size_t depth) { return from_the_left(kEqualities, &ExpressionParser::ordering, depth); }
  Expression ordering(size_t depth) { return from_the_left(kOrderings, &ExpressionParser::negation, depth); }

  Expression series(const Operator& joiner, Level operand, size_t depth) {
    Expression first = (this->*operand)(depth);
    if (next().text != joiner.symbol) return first;
    Expression result = applied(joiner.kind, std::move(first));
    while (accept(joiner.symbol)) result.operands.push_back((this->*operand)(depth + 1));
    return result;
  }

  Expression from_the_left(std::span<const Operator> operators, Level operand, size_t depth) {
    Expression result = (this->*operand)(depth);
    while (const Operator* found = accept_one_of(operators)) {
      result = applied(found->kind, std::move(result));
      result.operands.push_back((this->*operand)(++depth));
    }
    return result;
  }

  Expression negation(size_t depth) {
    check_depth(depth);
    if (accept("!")) return applied(Expression::Kind::kNot, negation(depth + 1));
    if (next().kind == Token::Kind::kLiteral) return {.value = take().value};
    return selections(selectable(depth), depth);
  }

  Expression selectable(size_t depth) {
    if (accept("(")) {
      Expression inner = disjunction(depth + 1);
      expect(")");
      return inner;
    }
    const std::string_view name = expect_name();
    if (accept("(")) return call(name, depth);
    return {.kind = Expression::Kind::kContext, .value = name};
  }

  Expression selections(Expression result, size_t depth) {
    while (next().text == "." || next().text == "[") {
      const bool bracketed = take().text == "[";
      if (accept("*")) {
        result = applied(Expression::Kind::kFilter, std::move(result));
      } else {
        result = applied(Expression::Kind::kIndex, std::move(result));
        result.operands.push_back(bracketed ? disjunction(depth + 1) : Expression{.value = expect_name()});
      }
      if (bracketed) expect("]");
      check_depth(++depth);
    }
    return result;
  }

  Expression call(std::string_view name, size_t depth) {
    const auto function = find_function(name);
    if (!function) {
      fail(function.error());
      return {};
    }
    Expression result{.kind = Expression::Kind::kCall, .function = *function};
    while (!error_ && !accept(")")) {
      result.operands.push_back(disjunction(depth + 1));
      if (next().text != ")") expect(",");
    }
    check_arguments(**function, result.operands.size());
    return result;
  }

  void check_arguments(const Function& function, size_t count) {
    if (count < function.min_arguments) {
      fail(fmt::format("too few arguments for {}, which needs {}", function.name, function.min_arguments));
    } else if (count > function.max_arguments) {
      fail(fmt::format("too many arguments for {}, which takes {}", function.name, function.max_arguments));
    } else if (function.name == "case" && count % 2 == 0) {
      fail("case takes pairs of a condition and a value, and then a default");
    }
  }

  void check_depth(size_t depth) {
    if (depth > kMaxExpressionDepth) fail(fmt::format("nested deeper than {} levels", kMaxExpressionDepth));
  }

  const Token& next() const { return tokens_[position_]; }
  const Token& take() { return tokens_[position_++]; }
  bool at_end() const { return next().kind == Token::Kind::kEnd; }

  bool accept(std::string_view symbol) {
    if (next().text != symbol) return false;
    ++position_;
    return true;
  }

  const Operator* accept_one_of(std::span<const Operator> operators) {
    for (const Operator& candidate : operators) {
      if (accept(candidate.symbol)) return &candidate;
    }
    return nullptr;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) fail_at_next_token();
  }

  std::string_view expect_name() {
    if (next().kind == Token::Kind::kName) return take().text;
    fail_at_next_token();
    return {};
  }

  void fail_at_next_token() { fail(at_end() ? "unexpected end" : "unexpected " + in_quotes(next().text)); }

  void fail(std::string message) {
    if (!error_) error_ = std::move(message);
    position_ = tokens_.size() - 1;
  }

  std::span<const Token> tokens_;
  size_t position_ = 0;
  std::optional<std::string> error_;
};

}  // namespace

std::expected<Expression, std::string> parse_expression(std::string_view text) {
  auto tokens = tokenize(text);
  if (!tokens) return std::unexpected(std::move(tokens.error()));
  return ExpressionParser(*tokens).parse();
}

}  // namespace troupe::formats

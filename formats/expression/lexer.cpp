#include "formats/expression/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "formats/text.hpp"

namespace troupe::formats {
namespace {

using Lexed = std::expected<Token, std::string>;

// Longer symbols come before those that they start with.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"==", "!=", "<=", ">=", "&&", "||", "(", ")", "[", "]", ",", ".", "!", "<", ">", "*"});
constexpr std::string_view kEndsNumber = "()[],!<>=&|";
constexpr std::string_view kEndsName = ".()[],!<>=&|";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_identifier(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool continues_identifier(char c) { return starts_identifier(c) || is_digit(c) || c == '-'; }

// The first byte, and what follows it up to white space or one of `enders`.
std::string_view first_word(std::string_view rest, std::string_view enders) {
  size_t end = 1;
  while (end < rest.size() && !enders.contains(rest[end]) && leading_space(rest.substr(end)) == 0) ++end;
  return rest.substr(0, end);
}

std::string_view after_space(std::string_view rest) {
  while (const size_t bytes = leading_space(rest)) rest.remove_prefix(bytes);
  return rest;
}

// After these a dot selects a property; elsewhere it starts a number.
bool can_have_property(const Token& token) {
  return token.kind == Token::Kind::kName || token.text == ")" || token.text == "]" || token.text == "*";
}

std::optional<Value> keyword_value(std::string_view word) {
  if (word == "true" || word == "false") return Value(word == "true");
  if (word == "null") return Value();
  if (word == "NaN" || word == "Infinity") return Value(to_number(word));
  return std::nullopt;
}

Lexed lex_string(std::string_view rest) {
  std::string value;
  for (size_t i = 1; i < rest.size(); ++i) {
    if (rest.substr(i).starts_with("''")) {
      ++i;
    } else if (rest[i] == '\'') {
      return Token{Token::Kind::kLiteral, rest.substr(0, i + 1), std::move(value)};
    }
    value += rest[i];
  }
  return std::unexpected("the string " + in_quotes(rest.substr(1)) + " has no closing quote");
}

Lexed lex_number(std::string_view rest) {
  const std::string_view word = first_word(rest, kEndsNumber);
  const double number = to_number(word);
  if (std::isnan(number)) return std::unexpected(in_quotes(word) + " is not a number; put text in single quotes");
  return Token{Token::Kind::kLiteral, word, number};
}

Lexed lex_name(std::string_view rest, bool is_property) {
  const std::string_view word = first_word(rest, kEndsName);
  if (word.starts_with('"')) return std::unexpected("unexpected " + in_quotes(word) + "; strings take single quotes");
  if (!is_identifier(word)) return std::unexpected("unexpected " + in_quotes(word));
  if (auto value = keyword_value(word); value && !is_property) {
    return Token{Token::Kind::kLiteral, word, std::move(*value)};
  }
  return Token{Token::Kind::kName, word};
}

Lexed lex_token(std::string_view rest, const Token& previous) {
  const char first = rest.front();
  if (first == '\'') return lex_string(rest);
  if (is_digit(first) || first == '-' || first == '+') return lex_number(rest);
  if (first == '.' && !can_have_property(previous)) return lex_number(rest);
  for (const std::string_view symbol : kSymbols) {
    if (rest.starts_with(symbol)) return Token{Token::Kind::kSymbol, symbol};
  }
  return lex_name(rest, previous.text == ".");
}

}  // namespace

std::expected<std::vector<Token>, std::string> tokenize(std::string_view expression) {
  if (count_characters(expression) > kMaxExpressionCharacters) {
    return std::unexpected(fmt::format("an expression may have at most {} characters", kMaxExpressionCharacters));
  }
  const Token none;
  std::vector<Token> tokens;
  for (std::string_view rest = after_space(expression); !rest.empty();) {
    Lexed token = lex_token(rest, tokens.empty() ? none : tokens.back());
    if (!token) return std::unexpected(std::move(token.error()));
    rest = after_space(rest.substr(token->text.size()));
    tokens.push_back(std::move(*token));
  }
  tokens.push_back(none);
  return tokens;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && starts_identifier(text.front()) && std::ranges::all_of(text, continues_identifier);
}

}  // namespace troupe::formats

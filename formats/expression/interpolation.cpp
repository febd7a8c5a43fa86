#include "formats/expression/interpolation.hpp"

#include "formats/expression/lexer.hpp"
#include "formats/text.hpp"

namespace troupe::formats {
namespace {

constexpr std::string_view kOpening = "${{";
constexpr std::string_view kClosing = "}}";

// The offset of the first `}}` that is not in a string.
size_t find_closing(std::string_view text) {
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\'') in_string = !in_string;
    if (!in_string && text.substr(i).starts_with(kClosing)) return i;
  }
  return std::string_view::npos;
}

}  // namespace

bool is_interpolated(std::string_view text) { return text.contains(kOpening); }

std::expected<std::vector<Segment>, std::string> split_interpolation(std::string_view text) {
  std::vector<Segment> segments;
  for (size_t start = text.find(kOpening); start != std::string_view::npos; start = text.find(kOpening)) {
    if (start > 0) segments.push_back({text.substr(0, start)});
    text.remove_prefix(start + kOpening.size());

    const size_t end = find_closing(text);
    if (end == std::string_view::npos) {
      return std::unexpected("an expression is not closed; look for a missing }} or an unpaired quote");
    }
    const std::string_view expression = trimmed(text.substr(0, end));
    if (expression.empty()) return std::unexpected("expected an expression between ${{ and }}");
    segments.push_back({expression, true});
    text.remove_prefix(end + kClosing.size());
  }
  if (!text.empty()) segments.push_back({text});
  return segments;
}

std::optional<std::string_view> sole_expression(std::string_view text) {
  if (!text.starts_with(kOpening)) return std::nullopt;
  text.remove_prefix(kOpening.size());
  const size_t end = find_closing(text);
  if (end == std::string_view::npos || end + kClosing.size() != text.size()) return std::nullopt;
  return trimmed(text.substr(0, end));
}

bool is_insert_directive(std::string_view text) { return sole_expression(text) == "insert"; }

std::optional<std::string> escaped_literal(std::string_view text) {
  const auto expression = sole_expression(text);
  if (!expression || !expression->starts_with('\'')) return std::nullopt;
  const auto tokens = tokenize(*expression);
  if (!tokens || tokens->front().text != *expression) return std::nullopt;
  return tokens->front().value.as_string();
}

std::string in_expression(std::string_view message, std::string_view expression) {
  return "in expression " + in_quotes(expression) + ": " + std::string(message);
}

}  // namespace troupe::formats

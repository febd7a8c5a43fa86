#include "runtime/keeper/workflow_command.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>

#include "runtime/keeper/masking/secret_forms.hpp"

namespace troupe::keeper {
namespace {

struct CommandEscape {
  std::string_view text;
  char byte;
};

constexpr std::array<CommandEscape, 5> kPropertyEscapes{
    {{"%25", '%'}, {"%0D", '\r'}, {"%0A", '\n'}, {"%3A", ':'}, {"%2C", ','}}};
constexpr auto kValueEscapes = std::span(kPropertyEscapes).first<3>();

std::string unescape_command_text(std::string_view text, std::span<const CommandEscape> escapes) {
  std::string out;
  for (std::size_t at = 0; (at = text.find('%')) != std::string_view::npos;) {
    out.append(text.substr(0, at));
    text.remove_prefix(at);
    const auto escape = std::ranges::find(escapes, text.substr(0, 3), &CommandEscape::text);
    out += escape == escapes.end() ? '%' : escape->byte;
    text.remove_prefix(escape == escapes.end() ? 1 : 3);
  }
  return out.append(text);
}

void parse_command_properties(std::string_view text, v1::WorkflowCommand& command) {
  for (const auto piece : std::views::split(trim_blanks(text), ',')) {
    const std::string_view pair(piece.begin(), piece.end());
    const std::size_t equals = pair.find('=');
    if (equals == std::string_view::npos || equals == 0 || equals + 1 == pair.size()) continue;
    v1::WorkflowCommand::Property& property = *command.add_properties();
    property.set_name(std::string(pair.substr(0, equals)));
    property.set_value(unescape_command_text(pair.substr(equals + 1), kPropertyEscapes));
  }
}

}  // namespace

std::optional<v1::WorkflowCommand> parse_workflow_command(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  const std::size_t opening = line.find("::");
  if (opening == std::string_view::npos || !trim_blanks(line.substr(0, opening)).empty()) return std::nullopt;
  line.remove_prefix(opening + 2);
  const std::size_t closing = line.find("::");
  if (closing == std::string_view::npos) return std::nullopt;

  const std::string_view head = line.substr(0, closing);
  const std::size_t name_end = std::min(head.find(' '), head.size());
  v1::WorkflowCommand command;
  command.set_name(ascii_lower_case(head.substr(0, name_end)));
  parse_command_properties(head.substr(name_end), command);
  command.set_value(unescape_command_text(line.substr(closing + 2), kValueEscapes));
  return command;
}

bool is_workflow_command(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"add-mask", "add-matcher", "add-path", "debug", "echo", "endgroup", "error", "group", "notice", "remove-matcher",
       "save-state", "set-env", "set-output", "stop-commands", "warning"});
  return std::ranges::find(kNames, name) != kNames.end();
}

std::string ascii_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

}  // namespace troupe::keeper

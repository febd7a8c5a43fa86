#include "cli/view/log_lines.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "formats/text.hpp"

namespace troupe::cli {
namespace {

struct Command {
  std::string name;
  std::string_view properties;
  std::string_view value;
  char separator;
};

// "::name a=1,b=2::value", or in the older form "##[name a=1;b=2]value".
std::optional<Command> parse_command(std::string_view line) {
  line = formats::trimmed(line);
  const bool older = !line.starts_with("::");
  const std::string_view opener = older ? "##[" : "::";
  const std::string_view closer = older ? "]" : "::";
  const size_t open = line.find(opener);
  if (open == std::string_view::npos) return std::nullopt;
  line.remove_prefix(open + opener.size());
  const size_t close = line.find(closer);
  if (close == std::string_view::npos) return std::nullopt;

  const std::string_view head = line.substr(0, close);
  const std::string_view name = head.substr(0, head.find(' '));
  return Command{formats::fold_case(name), head.substr(name.size()), line.substr(close + closer.size()),
                 older ? ';' : ','};
}

std::string unescaped(std::string_view text) {
  using Escape = std::pair<std::string_view, char>;
  static constexpr std::array<Escape, 5> kEscapes = {
      {{"%0A", '\n'}, {"%0D", '\r'}, {"%25", '%'}, {"%3A", ':'}, {"%2C", ','}}};
  std::string plain;
  while (!text.empty()) {
    const auto* escape = std::ranges::find(kEscapes, text.substr(0, 3), &Escape::first);
    plain += escape == kEscapes.end() ? text.front() : escape->second;
    text.remove_prefix(escape == kEscapes.end() ? 1 : 3);
  }
  return plain;
}

std::string property_of(const Command& command, std::string_view name) {
  for (std::string_view rest = command.properties; !rest.empty();) {
    const std::string_view property = rest.substr(0, rest.find(command.separator));
    rest.remove_prefix(std::min(property.size() + 1, rest.size()));
    const size_t equals = property.find('=');
    if (equals != std::string_view::npos && formats::trimmed(property.substr(0, equals)) == name) {
      return unescaped(property.substr(equals + 1));
    }
  }
  return {};
}

std::string annotation_text(const Command& command) {
  std::string place = property_of(command, "file");
  for (const std::string_view part : {"line", "col"}) {
    const std::string number = property_of(command, part);
    if (place.empty() || number.empty()) break;
    place += ":" + number;
  }
  std::string text = command.name + ": ";
  for (const std::string& part : {place, property_of(command, "title")}) {
    if (!part.empty()) text += part + ": ";
  }
  return text + unescaped(command.value);
}

}  // namespace

bool is_step_output(v1::LogEntry::Kind kind) { return kind == v1::LogEntry::OUTPUT || kind == v1::LogEntry::COMMAND; }

void LineAssembler::add(const v1::LogEntry& entry) {
  if (entry.kind() != current_.kind || entry.step() != current_.step) finish();
  current_ = {.kind = entry.kind(), .step = entry.step(), .unix_ms = entry.unix_ms()};

  std::string_view data = entry.data();
  if (!is_step_output(entry.kind())) return pass(data.ends_with('\n') ? entry.data() : entry.data() + '\n');

  if (const size_t first = data.find('\n'); mid_line_ && first != std::string_view::npos) {
    hold(data.substr(0, first));
    finish();
    data.remove_prefix(first + 1);
  }
  if (const size_t last = data.rfind('\n'); last != std::string_view::npos) {
    pass(data.substr(0, last + 1));
    data.remove_prefix(last + 1);
  }
  if (!data.empty()) hold(data);
}

void LineAssembler::finish() {
  if (!std::exchange(mid_line_, false)) return;
  pass(held_ += '\n');
  held_.clear();
}

void LineAssembler::hold(std::string_view piece) {
  mid_line_ = true;
  if (current_.kind == v1::LogEntry::COMMAND) piece = piece.substr(0, kMaxHeldBytes - held_.size());
  held_ += piece;
  if (held_.size() <= kMaxHeldBytes) return;

  // The last character may lack some of its bytes, so it stays.
  size_t cut = held_.size() - 1;
  while (held_.size() - cut < 4 && (held_[cut] & 0xc0) == 0x80) --cut;
  pass(std::string_view(held_).substr(0, cut));
  held_.erase(0, cut);
}

void LineAssembler::pass(std::string_view text) {
  Lines lines = current_;
  lines.text = text;
  receive_(lines);
}

std::optional<Cell> show_command(std::string_view line) {
  const std::optional<Command> command = parse_command(line);
  if (!command) return std::nullopt;
  if (command->name == "group") return Cell{"▾ " + unescaped(command->value), Colour::kBold};
  if (command->name == "error") return Cell{annotation_text(*command), Colour::kRed};
  if (command->name == "warning") return Cell{annotation_text(*command), Colour::kYellow};
  if (command->name == "notice") return Cell{annotation_text(*command), Colour::kCyan};
  return std::nullopt;
}

}  // namespace troupe::cli

#include "cli/view/log_lines.hpp"

#include <algorithm>
#include <utility>

#include "runtime/keeper/workflow_command.hpp"

namespace troupe::cli {
namespace {

std::string property_of(const v1::WorkflowCommand& command, std::string_view name) {
  const auto found = std::ranges::find(command.properties(), name, &v1::WorkflowCommand::Property::name);
  return found == command.properties().end() ? "" : found->value();
}

std::string annotation_text(const v1::WorkflowCommand& command) {
  std::string place = property_of(command, "file");
  for (const std::string_view part : {"line", "col"}) {
    const std::string number = property_of(command, part);
    if (place.empty() || number.empty()) break;
    place += ":" + number;
  }
  std::string text = command.name() + ": ";
  for (const std::string& part : {place, property_of(command, "title")}) {
    if (!part.empty()) text += part + ": ";
  }
  return text + command.value();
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
  const auto command = keeper::parse_workflow_command(line);
  if (!command) return std::nullopt;
  if (command->name() == "group") return Cell{"▾ " + command->value(), Colour::kBold};
  if (command->name() == "error") return Cell{annotation_text(*command), Colour::kRed};
  if (command->name() == "warning") return Cell{annotation_text(*command), Colour::kYellow};
  if (command->name() == "notice") return Cell{annotation_text(*command), Colour::kCyan};
  return std::nullopt;
}

}  // namespace troupe::cli

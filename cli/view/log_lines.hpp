// A job's log, from entries that are cut anywhere to lines.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cli/view/table.hpp"
#include "proto/admin.pb.h"

namespace troupe::cli {

// One or more lines of one kind and step.
struct Lines {
  v1::LogEntry::Kind kind = v1::LogEntry::OUTPUT;
  uint32_t step = 0;
  int64_t unix_ms = 0;
  std::string_view text;  // Ends with a newline, unless it is a piece of a long line of output that goes on.
};

// Whether a step wrote it, rather than Troupe.
bool is_step_output(v1::LogEntry::Kind kind);

// Puts one job's lines together, holding back no more than about kMaxHeldBytes. A longer line of output is passed on
// in pieces; the rest of a longer command is dropped.
class LineAssembler {
 public:
  static constexpr size_t kMaxHeldBytes = 64 << 10;

  explicit LineAssembler(std::function<void(const Lines&)> receive) : receive_(std::move(receive)) {}

  void add(const v1::LogEntry& entry);

  // Ends the line in progress, if there is one.
  void finish();

 private:
  void hold(std::string_view piece);
  void pass(std::string_view text);

  std::function<void(const Lines&)> receive_;
  Lines current_;
  std::string held_;
  bool mid_line_ = false;
};

// How a line such as "::warning file=a.c::Unused" is shown; nothing for a command that is not meant for readers.
// The text is not yet printable, and may be several lines.
std::optional<Cell> show_command(std::string_view line);

}  // namespace troupe::cli

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "proto/keeper.pb.h"
#include "runtime/keeper/masking/mask_stream.hpp"
#include "runtime/keeper/program/server/line_sorter.hpp"
#include "runtime/keeper/program/server/log_writer.hpp"

namespace troupe::keeper {

// Turns what one operation's processes write into masked log records, and acts on the workflow commands in it.
class OutputFilter final : LineSorter::Listener {
 public:
  OutputFilter(std::uint32_t operation, SecretSet& secrets, LogWriter& log);
  OutputFilter(const OutputFilter&) = delete;
  OutputFilter& operator=(const OutputFilter&) = delete;

  void feed(std::string_view bytes);
  // Logs everything that is held back.
  void flush();
  // Adds the commands for the node to the result. Later ones, from background processes, are only logged and obeyed.
  void hand_over(v1::ProcessResult& result);

 private:
  void on_text(std::string_view text) override;
  void on_marked_line(std::string_view line, bool whole) override;

  bool obey(const v1::WorkflowCommand& command);
  void add_mask(const v1::WorkflowCommand& command, std::string_view line, bool whole);
  void keep_for_node(v1::WorkflowCommand command, bool whole);
  void log_masked(v1::LogRecord::Kind kind, std::string_view text, bool flush);

  const std::uint32_t operation_;
  SecretSet& secrets_;
  LogWriter& log_;
  LineSorter sorter_{*this};
  MaskStream stream_{secrets_};
  std::optional<std::string> resume_token_;  // Set while commands are stopped.

  std::optional<v1::ProcessResult> kept_{std::in_place};  // Commands and an error, until they are handed over.
  std::size_t kept_bytes_ = 0;
  std::map<std::string, int> annotation_counts_;
};

}  // namespace troupe::keeper

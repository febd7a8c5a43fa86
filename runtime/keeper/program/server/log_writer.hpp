#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/keeper/descriptor.hpp"
#include "runtime/keeper/log_format.hpp"
#include "runtime/keeper/program/server/background.hpp"

namespace troupe::keeper {

// Appends whole records, already masked, to a sandbox's log. Once the log is cut, by its limit or by a failed write,
// it drops what processes write and still takes Troupe's own records.
class LogWriter {
 public:
  static Fallible<LogWriter> open(const std::string& path, std::uint64_t limit_bytes, bool cut, Background& writeback);

  // Small records are gathered until `flush`.
  void append(v1::LogRecord::Kind kind, std::uint32_t operation, std::string_view text);
  void flush();

  void cut(std::uint32_t operation, std::string_view reason);
  bool is_cut() const { return cut_; }
  bool lacks_its_mark() const { return !unwritten_cut_.empty(); }

  // Completes the log; nothing is written afterwards.
  void close();
  bool sync() const;

 private:
  LogWriter(Descriptor file, std::uint64_t size, std::uint64_t limit_bytes, bool cut, Background& writeback);

  void add(v1::LogRecord::Kind kind, std::uint32_t operation, std::string_view text);
  bool write(std::string_view head, std::string_view rest);
  void cut_for_failure();
  void start_writeback();

  Descriptor file_;
  std::uint64_t size_;
  std::uint64_t written_back_;
  std::uint64_t limit_bytes_;
  Background* writeback_;
  bool cut_;
  std::uint32_t last_operation_ = 0;
  std::string batch_;
  std::string unwritten_cut_;  // Tried again at every flush, since a full disk may have had no room for it.
};

}  // namespace troupe::keeper

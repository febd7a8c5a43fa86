#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "proto/admin.pb.h"
#include "runtime/keeper/log_format.hpp"
#include "storage/file.hpp"

namespace troupe::actors {

// Reads, page by page, the records that a log held when it was opened.
class LogReader {
 public:
  explicit LogReader(std::string records) : window_(std::move(records)), size_(window_.size()) {}
  // Throws if the file cannot be opened.
  explicit LogReader(const std::filesystem::path& path);

  // Entries that follow the records of a complete log.
  void set_epilogue(const google::protobuf::RepeatedPtrField<v1::LogEntry>& entries) { epilogue_ = entries; }
  // Applies the request's offset, step and tail.
  void select(const v1::ReadLogRequest& request);

  v1::LogPage next_page();
  bool at_end() const { return at_end_; }

 private:
  // Nothing at the end, or where the last record is not all there.
  std::optional<keeper::RecordHeader> header_at(uint64_t offset);
  std::string text_at(uint64_t offset, size_t length) const;
  bool in_window(uint64_t offset, size_t length) const;
  bool selected(uint32_t step) const { return step_ == 0 || step == step_; }

  std::optional<storage::File> file_;
  std::string window_;  // Spares small records a read each.
  uint64_t window_offset_ = 0;
  uint64_t size_;
  google::protobuf::RepeatedPtrField<v1::LogEntry> epilogue_;
  uint64_t offset_ = 0;  // Past `size_` once the epilogue is read.
  uint32_t step_ = 0;
  bool at_end_ = false;
};

}  // namespace troupe::actors

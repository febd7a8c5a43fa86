#include "actors/api/log_reader.hpp"

#include <fcntl.h>

#include <deque>

namespace troupe::actors {
namespace {

using keeper::kRecordHeaderBytes;

constexpr size_t kLogWindowBytes = size_t{8} << 10;
constexpr size_t kLogPageBytes = size_t{192} << 10;  // Small enough to stay in the cache on its way out.

}  // namespace

// The size is asked by path, which fails if the keeper took the file back for another job while it was being opened.
LogReader::LogReader(const std::filesystem::path& path)
    : file_(std::in_place, path, O_RDONLY), size_(std::filesystem::file_size(path)) {}

void LogReader::select(const v1::ReadLogRequest& request) {
  offset_ = request.offset();
  step_ = request.step();
  if (request.tail_bytes() == 0) return;

  struct Span {
    uint64_t offset;
    uint32_t length;
  };
  std::deque<Span> tail;
  uint64_t bytes = 0;
  for (uint64_t at = offset_; const auto header = header_at(at); at += kRecordHeaderBytes + header->length) {
    if (!selected(header->operation)) continue;
    tail.push_back({at, header->length});
    for (bytes += header->length; bytes - tail.front().length >= request.tail_bytes(); tail.pop_front()) {
      bytes -= tail.front().length;
    }
  }
  if (!tail.empty()) offset_ = tail.front().offset;
}

v1::LogPage LogReader::next_page() {
  v1::LogPage page;
  std::optional<keeper::RecordHeader> header = header_at(offset_);
  for (size_t bytes = 0; header && bytes < kLogPageBytes; header = header_at(offset_)) {
    if (selected(header->operation)) {
      v1::LogEntry& entry = *page.add_entries();
      entry.set_kind(static_cast<v1::LogEntry::Kind>(header->kind));
      entry.set_step(header->operation);
      entry.set_unix_ms(header->unix_ms);
      entry.set_data(text_at(offset_ + kRecordHeaderBytes, header->length));
    }
    // Records that are passed over take time too.
    bytes += kRecordHeaderBytes + (selected(header->operation) ? header->length : 0);
    offset_ += kRecordHeaderBytes + header->length;
  }
  at_end_ = !header;
  if (at_end_ && offset_ <= size_ && !epilogue_.empty()) {
    for (const v1::LogEntry& entry : epilogue_) {
      if (selected(entry.step())) *page.add_entries() = entry;
    }
    offset_ = size_ + 1;
  }
  page.set_next_offset(offset_);
  return page;
}

std::optional<keeper::RecordHeader> LogReader::header_at(uint64_t offset) {
  if (offset > size_ || size_ - offset < kRecordHeaderBytes) return std::nullopt;
  if (!in_window(offset, kRecordHeaderBytes)) {
    window_ = file_->read(offset, kLogWindowBytes);
    window_offset_ = offset;
  }
  const auto header = keeper::decode_header(std::string_view(window_).substr(offset - window_offset_));
  return header && header->length <= size_ - offset - kRecordHeaderBytes ? header : std::nullopt;
}

std::string LogReader::text_at(uint64_t offset, size_t length) const {
  return in_window(offset, length) ? window_.substr(offset - window_offset_, length) : file_->read(offset, length);
}

bool LogReader::in_window(uint64_t offset, size_t length) const {
  return offset >= window_offset_ && offset + length <= window_offset_ + window_.size();
}

}  // namespace troupe::actors

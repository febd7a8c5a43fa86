#include "runtime/keeper/program/server/log_writer.hpp"

#include <fcntl.h>
#include <sys/uio.h>

#include <array>

#include "runtime/keeper/program/results.hpp"

namespace troupe::keeper {
namespace {

constexpr std::size_t kBatchBytes = 32 << 10;
constexpr std::uint64_t kWritebackBytes = 16 << 20;

std::size_t whole_record_bytes(std::string_view bytes) {
  std::size_t whole = 0;
  while (const auto header = decode_header(bytes.substr(whole))) {
    if (whole + kRecordHeaderBytes + header->length > bytes.size()) break;
    whole += kRecordHeaderBytes + header->length;
  }
  return whole;
}

}  // namespace

Fallible<LogWriter> LogWriter::open(const std::string& path, std::uint64_t limit_bytes, bool cut,
                                    Background& writeback) {
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!file) return cannot("open", path);
  const off_t size = lseek(file.get(), 0, SEEK_END);
  return LogWriter(std::move(file), size, limit_bytes, cut, writeback);
}

LogWriter::LogWriter(Descriptor file, std::uint64_t size, std::uint64_t limit_bytes, bool cut, Background& writeback)
    : file_(std::move(file)),
      size_(size),
      written_back_(size),
      limit_bytes_(limit_bytes),
      writeback_(&writeback),
      cut_(cut) {}

void LogWriter::append(v1::LogRecord::Kind kind, std::uint32_t operation, std::string_view text) {
  if (kind != v1::LogRecord::OUTPUT && kind != v1::LogRecord::COMMAND) return add(kind, operation, text);
  if (cut_ || text.empty()) return;

  const std::uint64_t room = limit_bytes_ - std::min(limit_bytes_, size_ + batch_.size() + kRecordHeaderBytes);
  if (text.size() <= room) return add(kind, operation, text);
  if (kind == v1::LogRecord::OUTPUT && room > 0) add(kind, operation, text.substr(0, room));
  cut(operation, "The log reached its limit of " + std::to_string(limit_bytes_) + " bytes.");
}

void LogWriter::add(v1::LogRecord::Kind kind, std::uint32_t operation, std::string_view text) {
  last_operation_ = operation;
  if (text.size() < kBatchBytes || text.size() > kMaxRecordTextBytes) {
    append_record(batch_, kind, operation, now_unix_ms(), text);
    if (batch_.size() >= kBatchBytes) flush();
    return;
  }
  const bool was_cut = cut_;
  flush();
  if (cut_ != was_cut) return;
  const auto header = encode_header({kind, operation, now_unix_ms(), static_cast<std::uint32_t>(text.size())});
  if (!write({header.data(), header.size()}, text)) cut_for_failure();
}

void LogWriter::flush() {
  if (!unwritten_cut_.empty() && write(unwritten_cut_, {})) unwritten_cut_.clear();
  if (batch_.empty()) return;
  std::string batch;
  batch.swap(batch_);
  if (!write(batch, {})) cut_for_failure();
}

void LogWriter::cut(std::uint32_t operation, std::string_view reason) {
  flush();
  if (std::exchange(cut_, true)) return;
  const std::string text = std::string(reason) + " Later output is dropped.";
  append_record(unwritten_cut_, v1::LogRecord::CUT, operation, now_unix_ms(), text);
  flush();
}

void LogWriter::cut_for_failure() {
  cut(last_operation_, std::string("The log could not be written: ") + std::strerror(errno) + ".");
}

// `head` begins with a record. On failure the records that are whole stay, as a reader may have seen them.
bool LogWriter::write(std::string_view head, std::string_view rest) {
  const std::size_t total = head.size() + rest.size();
  std::size_t done = 0;
  while (file_ && done < total) {
    const std::string_view first = head.substr(std::min(done, head.size()));
    const std::string_view second = rest.substr(done - std::min(done, head.size()));
    const std::array<iovec, 2> parts{
        {{const_cast<char*>(first.data()), first.size()}, {const_cast<char*>(second.data()), second.size()}}};
    const ssize_t written = writev(file_.get(), parts.data(), parts.size());
    if (written < 0) {
      const int error = errno;
      size_ += whole_record_bytes(head.substr(0, done));
      if (ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) file_ = Descriptor();
      errno = error;
      return false;
    }
    done += written;
  }
  size_ += done;
  if (size_ - written_back_ >= kWritebackBytes) start_writeback();
  return true;
}

// Leaves little for the node's sync when the job ends.
void LogWriter::start_writeback() {
  const std::uint64_t from = std::exchange(written_back_, size_);
  writeback_->post([file = Descriptor(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)), from, until = size_] {
    sync_file_range(file.get(), static_cast<off_t>(from), static_cast<off_t>(until - from), SYNC_FILE_RANGE_WRITE);
  });
}

void LogWriter::close() {
  flush();
  file_ = Descriptor();
}

bool LogWriter::sync() const { return !file_ || fdatasync(file_.get()) == 0; }

}  // namespace troupe::keeper

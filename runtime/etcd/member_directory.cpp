#include "runtime/etcd/member_directory.hpp"

#include <endian.h>
#include <fcntl.h>

#include <cstring>

#include "storage/file.hpp"

namespace troupe::etcd {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kLogBytes = uint64_t{1} << 20;
constexpr uint64_t kTailBytes = uint64_t{64} << 10;

constexpr const char* kFirstWal = "0000000000000000-0000000000000000.wal";

// Raft saves its state before it votes or acknowledges. In etcd's write-ahead log, a record follows 8 bytes that hold
// its length and, in the last, its padding. It is a Protobuf message whose first field is its type.
bool holds_raft_state(const storage::File& wal) {
  constexpr std::string_view kStateRecord = "\x08\x03";
  constexpr size_t kFrameBytes = sizeof(uint64_t);
  for (uint64_t offset = 0;;) {
    const std::string start = wal.read(offset, kFrameBytes + kStateRecord.size());
    if (start.size() < kFrameBytes + kStateRecord.size()) return false;
    if (start.ends_with(kStateRecord)) return true;
    uint64_t frame = 0;
    std::memcpy(&frame, start.data(), kFrameBytes);
    frame = le64toh(frame);
    if (frame == 0) return false;
    offset += kFrameBytes + (frame << 8 >> 8) + (frame >> 56 & 7);
  }
}

std::string end_of(const fs::path& path, uint64_t bytes) try {
  const storage::File file(path, O_RDONLY);
  const uint64_t size = file.size();
  return file.read(size - std::min(size, bytes), std::min(size, bytes));
} catch (const fs::filesystem_error&) {
  return "";
}

}  // namespace

bool MemberDirectory::has_data() const try {
  const fs::path wals = data() / "member/wal";
  if (!fs::exists(wals)) return false;
  for (const auto& file : fs::directory_iterator(wals)) {
    if (file.path().extension() != ".wal") continue;
    if (file.path().filename() != kFirstWal || holds_raft_state(storage::File(file, O_RDONLY))) return true;
  }
  return false;
} catch (const fs::filesystem_error&) {
  return true;  // What cannot be read must not be discarded.
}

void MemberDirectory::append_to_log(std::string_view text) const try {
  storage::File file(log(), O_WRONLY | O_CREAT | O_APPEND);
  file.append(text);
  if (file.size() >= kLogBytes) fs::rename(log(), former_log());
} catch (const fs::filesystem_error&) {
  return;
}

std::string MemberDirectory::log_tail() const {
  const std::string latest = end_of(log(), kTailBytes);
  return end_of(former_log(), kTailBytes - latest.size()) + latest;
}

}  // namespace troupe::etcd

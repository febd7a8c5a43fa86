#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <string>
#include <vector>

namespace troupe::journal {

// A batch at its cap, with the framing of each of its writes.
inline constexpr size_t kMaxEntryBytes = size_t{8} << 20;

// What the coordinators agree on: one head, and densely numbered entries. etcd provides it. Any call may fail, and a
// swap that failed may still take effect, even later. Safe to call from any thread.
class SharedLog {
 public:
  struct Entry {
    uint64_t number = 0;
    std::string bytes;
  };
  template <class T>
  using Answer = std::expected<T, std::string>;

  virtual ~SharedLog() = default;

  // One transaction: if the head is `expected`, or absent where that is empty, it becomes `next` and `entry`, if
  // there is one, is stored. Returns the head as the transaction left it. A failure that may pass, such as an election,
  // is waited out for as long as `patience`, since the caller tries again at once.
  virtual Answer<std::string> swap_head(const std::string& expected, const std::string& next, const Entry* entry,
                                        std::chrono::milliseconds patience) = 0;

  // Reads may be stale. The head is empty while there is none.
  virtual Answer<std::string> read_head() = 0;
  // The first few of the entries from `first` to `last` that are still kept. The newest is never trimmed, so an
  // empty answer is a stale one.
  virtual Answer<std::vector<Entry>> read_entries(uint64_t first, uint64_t last) = 0;
};

}  // namespace troupe::journal

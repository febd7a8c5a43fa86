#pragma once

#include <cstddef>
#include <expected>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::storage {

// Changes to apply together. An absent value deletes its key.
using Writes = std::map<std::string, std::optional<std::string>, std::less<>>;

struct Entry {
  std::string key;
  std::string value;
};

// The keys from `from` up to, and without, `to`.
struct Range {
  std::string from;
  std::string to;

  // `prefix` must hold a byte other than 0xff.
  static Range starting_with(std::string prefix) {
    std::string to = prefix.substr(0, prefix.find_last_not_of('\xff') + 1);
    ++to.back();
    return {std::move(prefix), std::move(to)};
  }
};

// Ordered keys and their values. Safe to call from any thread. A damaged disk throws.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual std::optional<std::string> get(std::string_view key) const = 0;
  // The first `limit` entries of the range.
  virtual std::vector<Entry> scan(const Range& range, size_t limit) const = 0;
};

class Store : public Reader {
 public:
  // Applies all of the writes or none, and returns once they and all before them are on disk.
  virtual std::expected<void, std::string> apply(const Writes& writes) = 0;
  // The same without waiting for the disk. A power cut may take back the last of these, in order, up to the last
  // `apply`.
  virtual std::expected<void, std::string> apply_unsynced(const Writes& writes) = 0;
};

}  // namespace troupe::storage

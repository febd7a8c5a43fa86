#pragma once

#include <map>
#include <stdexcept>
#include <utility>

#include "runtime/journal/journal.hpp"

namespace troupe::sim {

// A journal whose disk is a map. It outlives the kernels that crash on it.
class MemoryJournal final : public journal::Journal, public storage::Reader {
 public:
  enum class Fault { none, lose_batch, keep_batch };

  std::expected<void, std::string> commit(const storage::Writes& batch) override {
    if (batch.empty()) return {};
    if (fault != Fault::lose_batch) apply(batch);
    if (std::exchange(fault, Fault::none) != Fault::none) return std::unexpected("the disk failed");
    return {};
  }

  const storage::Reader& committed() const override { return *this; }

  std::optional<std::string> get(std::string_view key) const override {
    const auto entry = entries_.find(key);
    return entry == entries_.end() ? std::nullopt : std::optional(entry->second);
  }

  std::vector<storage::Entry> scan(const storage::Range& range, size_t limit) const override {
    std::vector<storage::Entry> found;
    for (auto entry = entries_.lower_bound(range.from);
         entry != entries_.end() && entry->first < range.to && found.size() < limit; ++entry) {
      found.push_back({entry->first, entry->second});
    }
    return found;
  }

  size_t count(const std::string& prefix) const { return scan(storage::Range::starting_with(prefix), SIZE_MAX).size(); }

  // What happens to the next commit, which then reports an error.
  Fault fault = Fault::none;
  size_t commits = 0;
  std::map<char, size_t> puts;  // By key space.

 private:
  void apply(const storage::Writes& batch) {
    ++commits;
    size_t bytes = 0;
    for (const auto& [key, value] : batch) {
      bytes += key.size() + (value ? value->size() : 0);
      if (value) {
        entries_.insert_or_assign(key, *value);
        ++puts[key.front()];
      } else {
        entries_.erase(key);
      }
    }
    if (bytes > journal::kMaxBatchBytes) throw std::length_error("a batch is past the cap");
  }

  std::map<std::string, std::string, std::less<>> entries_;
};

}  // namespace troupe::sim

#pragma once

#include <map>
#include <vector>

#include "storage/store.hpp"

namespace troupe::sim {

// A store whose disk is a map. It outlives the processes that crash on it. For one thread.
class MemoryStore final : public storage::Store {
 public:
  using Contents = std::map<std::string, std::string, std::less<>>;

  std::optional<std::string> get(std::string_view key) const override {
    const auto entry = contents_.find(key);
    return entry == contents_.end() ? std::nullopt : std::optional(entry->second);
  }

  std::vector<storage::Entry> scan(const storage::Range& range, size_t limit) const override {
    std::vector<storage::Entry> found;
    for (auto entry = contents_.lower_bound(range.from);
         entry != contents_.end() && entry->first < range.to && found.size() < limit; ++entry) {
      found.push_back({entry->first, entry->second});
    }
    return found;
  }

  std::expected<void, std::string> apply(const storage::Writes& writes) override {
    if (auto written = apply_unsynced(writes); !written) return written;
    undo_.clear();
    ++syncs;
    return {};
  }

  std::expected<void, std::string> apply_unsynced(const storage::Writes& writes) override {
    if (full) return std::unexpected("the disk is full");
    storage::Writes& undo = undo_.emplace_back();
    for (const auto& [key, value] : writes) undo.emplace(key, get(key));
    change(writes);
    return {};
  }

  // Takes back the last `lost` of the unsynced writes, or all of them. The rest are then on disk.
  void cut_power(size_t lost = SIZE_MAX) {
    for (; lost > 0 && !undo_.empty(); --lost, undo_.pop_back()) change(undo_.back());
    undo_.clear();
  }

  // Becomes a synced checkpoint of `source`.
  void replace_with(const MemoryStore& source) {
    contents_ = source.contents_;
    digest_ = source.digest_;
    undo_.clear();
  }

  const Contents& contents() const { return contents_; }
  // Equal for equal contents.
  size_t digest() const { return digest_; }
  size_t unsynced() const { return undo_.size(); }

  bool full = false;  // Every write fails and changes nothing.
  size_t syncs = 0;

 private:
  void change(const storage::Writes& writes) {
    for (const auto& [key, value] : writes) {
      if (const auto former = contents_.find(key); former != contents_.end()) toggle(key, former->second);
      if (value) {
        toggle(key, *value);
        contents_.insert_or_assign(key, *value);
      } else {
        contents_.erase(key);
      }
    }
  }

  void toggle(std::string_view key, std::string_view value) {
    const std::hash<std::string_view> hash;
    digest_ ^= hash(key) * (hash(value) | 1);
  }

  Contents contents_;
  size_t digest_ = 0;
  std::vector<storage::Writes> undo_;  // For each unsynced write, oldest first.
};

}  // namespace troupe::sim

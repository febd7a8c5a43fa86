#pragma once

#include <functional>

#include "storage/store.hpp"

namespace troupe::cli {

// A store that tells of each batch once it shows, so that followers hear of changes as the leader does.
class NoticingStore final : public storage::Store {
 public:
  NoticingStore(storage::Store& store, std::function<void(const storage::Writes&)> notice)
      : store_(store), notice_(std::move(notice)) {}

  std::optional<std::string> get(std::string_view key) const override { return store_.get(key); }
  std::vector<storage::Entry> scan(const storage::Range& range, size_t limit) const override {
    return store_.scan(range, limit);
  }

  std::expected<void, std::string> apply(const storage::Writes& writes) override {
    return noticed(store_.apply(writes), writes);
  }
  std::expected<void, std::string> apply_unsynced(const storage::Writes& writes) override {
    return noticed(store_.apply_unsynced(writes), writes);
  }

 private:
  std::expected<void, std::string> noticed(std::expected<void, std::string> applied,
                                           const storage::Writes& writes) const {
    if (applied) notice_(writes);
    return applied;
  }

  storage::Store& store_;
  const std::function<void(const storage::Writes&)> notice_;
};

}  // namespace troupe::cli

#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/entity/delivery.hpp"
#include "runtime/journal/journal.hpp"

namespace troupe::entity {

// The turns that have their place in the journal and are not yet committed, gathered into batches. Reads see them
// laid over the committed store. Safe to call from any thread.
class Ledger final : public storage::Reader {
 public:
  // What one turn adds to the journal.
  struct Record {
    storage::Writes writes;
    std::vector<Delivery> produced;
    std::optional<uint64_t> consumed;
    std::vector<std::function<void()>> releases;  // Run, in order, once the record is committed.
    size_t bytes = 0;
  };

  struct Backlog {
    size_t bytes = 0;
    std::optional<Instant> since;          // When the oldest uncommitted record came.
    std::optional<Instant> awaited_since;  // When the oldest one with something to release came.
  };

  explicit Ledger(journal::Journal& journal) : journal_(journal) {}

  std::optional<std::string> get(std::string_view key) const override;
  std::vector<storage::Entry> scan(const storage::Range& range, size_t limit) const override;

  // `position` is the kernel's counter and time after this record.
  void append(Record record, const v1::KernelRecord& position);

  // Commits the oldest batch, then releases what it held. One call at a time.
  std::expected<void, std::string> commit();

  // Forgets all that is uncommitted. Not during `commit`.
  void discard();

  Backlog backlog() const;

 private:
  struct Batch {
    storage::Writes writes;
    std::map<uint64_t, Delivery> unconsumed;  // Those consumed within the batch never reach the disk.
    std::vector<std::function<void()>> releases;
    v1::KernelRecord position;
    size_t bytes = 0;
    Instant since;
    std::optional<Instant> awaited_since;
    bool sealed = false;
  };

  static void seal(Batch& batch);

  journal::Journal& journal_;
  mutable std::mutex mutex_;
  std::deque<Batch> batches_;
};

}  // namespace troupe::entity

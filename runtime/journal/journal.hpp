#pragma once

#include "storage/store.hpp"

namespace troupe::journal {

// The one size cap of a turn and of a batch, in every journal.
inline constexpr size_t kMaxBatchBytes = size_t{4} << 20;

// The ordered record of everything that a kernel's entities have done.
class Journal {
 public:
  virtual ~Journal() = default;

  // Returns once the batch is durable and shows in `committed`. One call at a time. After an error the batch may
  // or may not be there, and the journal must not be written again.
  virtual std::expected<void, std::string> commit(const storage::Writes& batch) = 0;

  virtual const storage::Reader& committed() const = 0;
};

// The journal of one machine: each batch is one synced write.
class LocalJournal final : public Journal {
 public:
  explicit LocalJournal(storage::Store& store) : store_(store) {}

  std::expected<void, std::string> commit(const storage::Writes& batch) override { return store_.apply(batch); }
  const storage::Reader& committed() const override { return store_; }

 private:
  storage::Store& store_;
};

}  // namespace troupe::journal

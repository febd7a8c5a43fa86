#include "runtime/entity/ledger.hpp"

#include <ranges>

#include "runtime/entity/keys.hpp"
#include "runtime/entity/overlay.hpp"

namespace troupe::entity {

std::optional<std::string> Ledger::get(std::string_view key) const {
  {
    const std::scoped_lock lock(mutex_);
    for (const Batch& batch : batches_ | std::views::reverse) {
      if (const auto write = batch.writes.find(key); write != batch.writes.end()) return write->second;
    }
  }
  return journal_.committed().get(key);
}

std::vector<storage::Entry> Ledger::scan(const storage::Range& range, size_t limit) const {
  // The batches are read before the store, so a batch that is committed in between is seen twice, not missed.
  storage::Writes uncommitted;
  storage::Range known = range;
  {
    const std::scoped_lock lock(mutex_);
    for (const Batch& batch : batches_ | std::views::reverse) {
      size_t live = 0;
      for (auto write = batch.writes.lower_bound(known.from); write != batch.writes.end() && write->first < known.to;
           ++write) {
        const bool newest = uncommitted.insert(*write).second;
        if (newest && write->second && ++live == limit) known.to = write->first + '\0';
      }
    }
  }
  return scan_through(uncommitted, journal_.committed(), std::move(known), limit);
}

void Ledger::append(Record record, const v1::KernelRecord& position) {
  const Instant now{Duration(position.time_us())};
  const std::scoped_lock lock(mutex_);
  if (batches_.empty() || batches_.back().sealed || batches_.back().bytes + record.bytes > journal::kMaxBatchBytes) {
    batches_.emplace_back().since = now;
  }
  Batch& batch = batches_.back();
  batch.position = position;
  batch.bytes += record.bytes;

  batch.writes.merge(record.writes);
  for (auto& [key, value] : record.writes) batch.writes.find(key)->second = std::move(value);
  if (record.consumed && batch.unconsumed.erase(*record.consumed) == 0) {
    batch.writes.insert_or_assign(keys::message(*record.consumed), std::nullopt);
  }
  for (Delivery& message : record.produced) batch.unconsumed.emplace(message.number, std::move(message));

  if (!record.releases.empty() && !batch.awaited_since) batch.awaited_since = now;
  std::ranges::move(record.releases, std::back_inserter(batch.releases));
}

void Ledger::seal(Batch& batch) {
  batch.sealed = true;
  for (const auto& [number, message] : batch.unconsumed) {
    v1::MessageRecord stored;
    stored.set_from(message.from.text());
    stored.set_to(message.to.text());
    *stored.mutable_body() = pack(*message.body);
    batch.writes.emplace(keys::message(number), stored.SerializeAsString());
  }
  if (!batch.writes.empty()) batch.writes.insert_or_assign(keys::kKernel, batch.position.SerializeAsString());
}

std::expected<void, std::string> Ledger::commit() {
  std::unique_lock lock(mutex_);
  if (batches_.empty()) return {};
  Batch& oldest = batches_.front();
  seal(oldest);
  lock.unlock();

  // Even an empty batch: a reply must not come from a leader that has been deposed.
  if (auto committed = journal_.commit(oldest.writes); !committed) return committed;

  lock.lock();
  const Batch committed = std::move(oldest);
  batches_.pop_front();
  lock.unlock();
  for (const auto& release : committed.releases) release();
  return {};
}

void Ledger::discard() {
  // Dropping a held reply answers its client, which must not happen under the lock.
  std::deque<Batch> discarded;
  const std::scoped_lock lock(mutex_);
  discarded.swap(batches_);
}

Ledger::Backlog Ledger::backlog() const {
  Backlog backlog;
  const std::scoped_lock lock(mutex_);
  for (const Batch& batch : batches_ | std::views::reverse) {
    backlog.bytes += batch.bytes;
    backlog.since = batch.since;
    if (batch.awaited_since) backlog.awaited_since = batch.awaited_since;
  }
  return backlog;
}

}  // namespace troupe::entity

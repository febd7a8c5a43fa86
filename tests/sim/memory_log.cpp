#include "tests/sim/memory_log.hpp"

#include <cmath>
#include <utility>

namespace troupe::sim {
namespace {

constexpr size_t kVersionsKept = 12;
constexpr size_t kEntriesPerRead = 8;
constexpr double kLateArrivalChance = 0.05;
constexpr const char* kNoAnswer = "the log did not answer";

}  // namespace

bool MemoryLog::Client::arrives() {
  log_.stir();
  return partition != Partition::requests && !log_.happens(log_.faults.lose_request);
}

bool MemoryLog::Client::returns() { return partition != Partition::replies && !log_.happens(log_.faults.lose_reply); }

auto MemoryLog::Client::swap_head(const std::string& expected, const std::string& next, const Entry* entry,
                                  std::chrono::milliseconds patience) -> Answer<std::string> {
  if (arrives()) {
    Swap swap{expected, next, entry == nullptr ? std::nullopt : std::optional(*entry)};
    if (log_.happens(log_.faults.apply_late)) {
      log_.late_.push_back(std::move(swap));
    } else {
      log_.apply(swap);
      if (returns()) return log_.head();
    }
  }
  if (log_.on_timeout) log_.on_timeout(patience);
  return std::unexpected(kNoAnswer);
}

auto MemoryLog::Client::read_head() -> Answer<std::string> {
  if (!arrives() || !returns()) return std::unexpected(kNoAnswer);
  return log_.version_to_read().head;
}

auto MemoryLog::Client::read_entries(uint64_t first, uint64_t last) -> Answer<std::vector<Entry>> {
  if (!arrives() || !returns()) return std::unexpected(kNoAnswer);
  last = std::min(last, log_.version_to_read().last);
  std::vector<Entry> found;
  for (auto entry = log_.entries.lower_bound(first);
       entry != log_.entries.end() && entry->first <= last && found.size() < kEntriesPerRead; ++entry) {
    found.push_back({entry->first, entry->second});
  }
  return found;
}

void MemoryLog::trim(uint64_t last) {
  while (entries.size() > 1 && entries.begin()->first <= last) entries.erase(entries.begin());
}

void MemoryLog::deliver_late() {
  for (const Swap& swap : std::exchange(late_, {})) apply(swap);
}

bool MemoryLog::happens(double chance) { return chance > 0 && std::ldexp(random_() >> 11, -53) < chance; }

void MemoryLog::apply(const Swap& swap) {
  if (swap.expected != head() && !broken_fence) return;
  if (swap.entry) entries.insert_or_assign(swap.entry->number, swap.entry->bytes);
  versions_.push_back({swap.next, entries.empty() ? 0 : entries.rbegin()->first});
  if (versions_.size() > kVersionsKept) versions_.pop_front();
}

void MemoryLog::stir() {
  if (late_.empty() || !happens(kLateArrivalChance)) return;
  std::swap(late_[random_() % late_.size()], late_.back());
  apply(late_.back());
  late_.pop_back();
}

const MemoryLog::Version& MemoryLog::version_to_read() {
  return happens(faults.read_stale) ? versions_[random_() % versions_.size()] : versions_.back();
}

}  // namespace troupe::sim

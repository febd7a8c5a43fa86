#include "runtime/entity/overlay.hpp"

namespace troupe::entity {

std::vector<storage::Entry> scan_through(const storage::Writes& above, const storage::Reader& below,
                                         storage::Range range, size_t limit) {
  std::vector<storage::Entry> entries;
  auto write = above.lower_bound(range.from);
  const auto take_writes_before = [&](std::string_view key) {
    for (; write != above.end() && write->first < key && entries.size() < limit; ++write) {
      if (write->second) entries.push_back({write->first, *write->second});
    }
  };

  // Deletions above may hide all that one page below holds.
  for (bool exhausted = false; !exhausted && entries.size() < limit;) {
    std::vector<storage::Entry> page = below.scan(range, limit);
    exhausted = page.size() < limit;
    if (!exhausted) range.from = page.back().key + '\0';
    for (storage::Entry& entry : page) {
      take_writes_before(entry.key);
      if (entries.size() == limit) break;
      if (write == above.end() || write->first != entry.key) entries.push_back(std::move(entry));
    }
  }
  take_writes_before(range.to);
  return entries;
}

}  // namespace troupe::entity

#include "runtime/entity/rows.hpp"

#include <algorithm>
#include <stdexcept>

#include "runtime/entity/overlay.hpp"

namespace troupe::entity {

void Rows::write(std::string key, std::optional<std::string> value) {
  bytes_written_ += key.size() + (value ? value->size() : 0);
  changes_.insert_or_assign(std::move(key), std::move(value));
}

std::optional<std::string> Rows::remove_page(const std::string& from) {
  constexpr size_t kRowsPerPage = 256;
  auto range = storage::Range::starting_with(keys::owned(keys::kRows, owner_));
  range.from = std::max(range.from, from);
  const std::vector<storage::Entry> page = reader_.scan(range, kRowsPerPage);
  for (const storage::Entry& row : page) write(row.key, std::nullopt);
  return page.size() == kRowsPerPage ? std::optional(page.back().key + '\0') : std::nullopt;
}

std::optional<std::string> Rows::read(const std::string& key) const {
  const auto change = changes_.find(key);
  return change != changes_.end() ? change->second : reader_.get(key);
}

std::string Rows::require(std::string_view table, std::string_view key) const {
  std::optional<std::string> bytes = read(keys::row(owner_, table, key));
  if (!bytes) throw std::logic_error(owner_.text() + " lacks a row in its table " + std::string(table));
  return *std::move(bytes);
}

std::vector<storage::Entry> Rows::read(std::string_view table, std::string_view prefix, std::string_view from,
                                       size_t limit) const {
  const std::string base = keys::row(owner_, table, "");
  auto range = storage::Range::starting_with(base + std::string(prefix));
  range.from = std::max(range.from, base + std::string(from));
  std::vector<storage::Entry> entries = scan_through(changes_, reader_, std::move(range), limit);
  for (storage::Entry& entry : entries) entry.key.erase(0, base.size());
  return entries;
}

}  // namespace troupe::entity

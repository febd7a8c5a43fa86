#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/entity/address.hpp"
#include "runtime/entity/body.hpp"
#include "runtime/entity/keys.hpp"
#include "storage/store.hpp"

namespace troupe::entity {

// Ordered rows of one type under an entity's key. What grows goes here, so that the state stays small.
template <std::derived_from<Message> R>
struct Table {
  std::string_view name;
};

template <class R>
struct Row {
  std::string key;
  R value;
};

// An entity's state as `reader` has it, if the entity exists.
template <std::derived_from<Message> State>
std::optional<State> stored_state(const storage::Reader& reader, const Address& address) {
  const std::optional<std::string> bytes = reader.get(keys::entity(address));
  return bytes ? std::optional(parse_stored<State>(parse_stored<v1::EntityRecord>(*bytes).state())) : std::nullopt;
}

// The rows of one entity, with the changes made through this object laid over them.
class Rows {
 public:
  Rows(const Address& owner, const storage::Reader& reader) : owner_(owner), reader_(reader) {}

  template <class R>
  std::optional<R> find(Table<R> table, std::string_view key) const {
    const std::optional<std::string> bytes = read(keys::row(owner_, table.name, key));
    return bytes ? std::optional(parse_stored<R>(*bytes)) : std::nullopt;
  }

  // Throws if the row is absent.
  template <class R>
  R get(Table<R> table, std::string_view key) const {
    return parse_stored<R>(require(table.name, key));
  }

  // Up to `limit` rows whose keys start with `prefix`, from the key `from` on.
  template <class R>
  std::vector<Row<R>> scan(Table<R> table, std::string_view prefix, std::string_view from, size_t limit) const {
    std::vector<Row<R>> rows;
    for (storage::Entry& entry : read(table.name, prefix, from, limit)) {
      rows.push_back({std::move(entry.key), parse_stored<R>(entry.value)});
    }
    return rows;
  }

  template <class R>
  void put(Table<R> table, std::string_view key, const R& row) {
    write(keys::row(owner_, table.name, key), row.SerializeAsString());
  }

  template <class R>
  void remove(Table<R> table, std::string_view key) {
    write(keys::row(owner_, table.name, key), std::nullopt);
  }

  // False once paged work has written enough for one turn.
  bool has_room() const { return bytes_written_ < kPageBytes; }

  storage::Writes take_changes() { return std::move(changes_); }

 protected:
  const storage::Reader& reader() const { return reader_; }
  // Removes a page of rows of any table, and returns where the next page begins, if there may be one.
  std::optional<std::string> remove_page(const std::string& from);

 private:
  static constexpr size_t kPageBytes = size_t{256} << 10;

  void write(std::string key, std::optional<std::string> value);
  std::optional<std::string> read(const std::string& key) const;
  std::string require(std::string_view table, std::string_view key) const;
  std::vector<storage::Entry> read(std::string_view table, std::string_view prefix, std::string_view from,
                                   size_t limit) const;

  const Address& owner_;
  const storage::Reader& reader_;
  storage::Writes changes_;
  size_t bytes_written_ = 0;
};

}  // namespace troupe::entity

#include "storage/rocks_store.hpp"

#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>

#include <stdexcept>

#include "storage/padded_wal.hpp"

namespace troupe::storage {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;

rocksdb::Options store_options() {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(8 * kMebibyte, 2);
  // Creating an entity looks up a key that is absent.
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));

  rocksdb::Options options;
  options.create_if_missing = true;
  options.env = &padded_wal_environment();
  options.allow_fallocate = false;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kLZ4Compression;
  options.write_buffer_size = 4 * kMebibyte;
  options.arena_block_size = kMebibyte / 8;
  options.max_write_buffer_number = 4;
  options.allow_concurrent_memtable_write = false;
  options.max_file_opening_threads = 1;
  options.max_open_files = 256;
  options.max_manifest_file_size = 4 * kMebibyte;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.keep_log_file_num = 2;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

void throw_unless_read(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error("cannot read the store: " + status.ToString());
}

class RocksStore final : public Store {
 public:
  RocksStore(rocksdb::DB* db, Lifetime lifetime) : db_(db) {
    write_options_.sync = lifetime == Lifetime::durable;
    write_options_.disableWAL = lifetime == Lifetime::temporary;
  }

  std::optional<std::string> get(std::string_view key) const override {
    std::string value;
    const rocksdb::Status status = db_->Get({}, key, &value);
    if (status.IsNotFound()) return std::nullopt;
    throw_unless_read(status);
    return value;
  }

  std::vector<Entry> scan(const Range& range, size_t limit) const override {
    // The bound stops the iterator from walking over deleted keys beyond the range.
    const rocksdb::Slice bound(range.to);
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &bound;
    const std::unique_ptr<rocksdb::Iterator> cursor(db_->NewIterator(options));

    std::vector<Entry> entries;
    for (cursor->Seek(range.from); cursor->Valid(); cursor->Next()) {
      entries.push_back({cursor->key().ToString(), cursor->value().ToString()});
      if (entries.size() >= limit) break;
    }
    throw_unless_read(cursor->status());
    return entries;
  }

  std::expected<void, std::string> apply(const Writes& writes) override {
    rocksdb::WriteBatch batch;
    for (const auto& [key, value] : writes) value ? batch.Put(key, *value) : batch.Delete(key);
    if (const rocksdb::Status status = db_->Write(write_options_, &batch); !status.ok()) {
      return std::unexpected(status.ToString());
    }
    return {};
  }

 private:
  std::unique_ptr<rocksdb::DB> db_;
  rocksdb::WriteOptions write_options_;
};

}  // namespace

std::expected<std::unique_ptr<Store>, std::string> open_store(const std::filesystem::path& directory,
                                                              Lifetime lifetime) {
  rocksdb::Options options = store_options();
  options.avoid_flush_during_shutdown = lifetime == Lifetime::temporary;
  rocksdb::DB* db = nullptr;
  if (const rocksdb::Status status = rocksdb::DB::Open(options, directory, &db); !status.ok()) {
    return std::unexpected("cannot open the store in " + directory.string() + ": " + status.ToString());
  }
  return std::make_unique<RocksStore>(db, lifetime);
}

}  // namespace troupe::storage

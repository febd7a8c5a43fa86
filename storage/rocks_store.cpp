#include "storage/rocks_store.hpp"

#include <endian.h>
#include <fcntl.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/checkpoint.h>
#include <rocksdb/wal_filter.h>

#include <cstdio>
#include <cstring>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>

#include "storage/file.hpp"
#include "storage/padded_wal.hpp"

namespace troupe::storage {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMebibyte = size_t{1} << 20;

// What matters comes back as a status. Debian's RocksDB aborts on writing its own log to a full disk.
class NoLog final : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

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
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.allow_concurrent_memtable_write = false;
  options.max_file_opening_threads = 1;
  options.max_open_files = 256;
  options.max_manifest_file_size = 4 * kMebibyte;
  options.info_log = std::make_shared<NoLog>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

void throw_unless_read(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error("cannot read the store: " + status.ToString());
}

// A power cut can keep a later page of unsynced writes and lose an earlier one. RocksDB would skip the zeros and go on.
class StopAtGap final : public rocksdb::WalFilter {
 public:
  const char* Name() const override { return "StopAtGap"; }

  WalProcessingOption LogRecordFound(unsigned long long /*log*/, const std::string& /*file*/,
                                     const rocksdb::WriteBatch& batch, rocksdb::WriteBatch* /*replacement*/,
                                     bool* /*replaced*/) override {
    uint64_t first = 0;  // A batch begins with the sequence number of its first write.
    std::memcpy(&first, batch.Data().data(), sizeof first);
    first = le64toh(first);
    if (first > next_) return WalProcessingOption::kStopReplay;
    next_ = first + batch.Count();
    return WalProcessingOption::kContinueProcessing;
  }

 private:
  uint64_t next_ = UINT64_MAX;
};

void exchange_directories(const fs::path& one, const fs::path& other) {
  if (::renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) != 0) {
    throw fs::filesystem_error("cannot exchange", one, other, std::error_code(errno, std::generic_category()));
  }
  sync_directory(fs::absolute(one).parent_path());
  sync_directory(fs::absolute(other).parent_path());
}

class RocksStore final : public DiskStore {
 public:
  RocksStore(fs::path directory, Lifetime lifetime) : directory_(std::move(directory)), lifetime_(lifetime) {}
  ~RocksStore() override {
    if (failed_) std::ignore = db_.release();
  }

  std::expected<void, std::string> open() {
    gap_filter_ = {};
    rocksdb::Options options = store_options();
    options.avoid_flush_during_shutdown = lifetime_ == Lifetime::temporary;
    options.wal_filter = &gap_filter_;
    rocksdb::DB* db = nullptr;
    if (const rocksdb::Status status = rocksdb::DB::Open(options, directory_, &db); !status.ok()) {
      return std::unexpected("cannot open the store in " + directory_.string() + ": " + status.ToString());
    }
    db_.reset(db);
    return {};
  }

  std::optional<std::string> get(std::string_view key) const override {
    const std::shared_lock lock(replacement_);
    std::string value;
    const rocksdb::Status status = database().Get({}, key, &value);
    if (status.IsNotFound()) return std::nullopt;
    throw_unless_read(status);
    return value;
  }

  std::vector<Entry> scan(const Range& range, size_t limit) const override {
    const std::shared_lock lock(replacement_);
    // The bound stops the iterator from walking over deleted keys beyond the range.
    const rocksdb::Slice bound(range.to);
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &bound;
    const std::unique_ptr<rocksdb::Iterator> cursor(database().NewIterator(options));

    std::vector<Entry> entries;
    for (cursor->Seek(range.from); cursor->Valid(); cursor->Next()) {
      entries.push_back({cursor->key().ToString(), cursor->value().ToString()});
      if (entries.size() >= limit) break;
    }
    throw_unless_read(cursor->status());
    return entries;
  }

  std::expected<void, std::string> apply(const Writes& writes) override { return write(writes, true); }
  std::expected<void, std::string> apply_unsynced(const Writes& writes) override { return write(writes, false); }

  std::expected<void, std::string> checkpoint(const fs::path& directory) override try {
    const std::shared_lock lock(replacement_);
    rocksdb::Checkpoint* maker = nullptr;
    rocksdb::Status status = rocksdb::Checkpoint::Create(&database(), &maker);
    if (status.ok()) status = std::unique_ptr<rocksdb::Checkpoint>(maker)->CreateCheckpoint(directory);
    if (!status.ok()) throw std::runtime_error(status.ToString());
    // The tables hold all that was written before this call. A log was copied while its padding was being overwritten.
    for (const auto& file : fs::directory_iterator(directory)) {
      if (file.path().extension() == ".log") fs::remove(file);
    }
    sync_directory(directory);
    return {};
  } catch (const std::runtime_error& error) {
    return std::unexpected("cannot copy the store to " + directory.string() + ": " + error.what());
  }

  std::expected<void, std::string> replace_with(const fs::path& directory) override try {
    if (!fs::exists(directory / "CURRENT")) return std::unexpected(directory.string() + " holds no store");
    if (auto trial = RocksStore(directory, lifetime_).open(); !trial) return trial;
    {
      const std::scoped_lock lock(replacement_);
      if (auto reopened = reopen_from(directory); !reopened) return reopened;
    }
    fs::remove_all(directory);
    return {};
  } catch (const fs::filesystem_error& error) {
    return std::unexpected(std::string("cannot replace the store: ") + error.what());
  }

 private:
  static constexpr const char* kClosed = "the store could not be opened again after it was replaced; restart the node";

  rocksdb::DB& database() const {
    if (!db_) throw std::runtime_error(kClosed);
    return *db_;
  }

  std::expected<void, std::string> write(const Writes& writes, bool sync) {
    rocksdb::WriteBatch batch;
    for (const auto& [key, value] : writes) value ? batch.Put(key, *value) : batch.Delete(key);
    rocksdb::WriteOptions options;
    options.sync = sync && lifetime_ == Lifetime::durable;
    options.disableWAL = lifetime_ == Lifetime::temporary;

    const std::shared_lock lock(replacement_);
    if (!db_) return std::unexpected(kClosed);
    const std::scoped_lock one_at_a_time(writing_);
    if (failed_) return std::unexpected(*failed_);
    if (const rocksdb::Status status = db_->Write(options, &batch); !status.ok()) {
      return std::unexpected(*(failed_ = status.ToString()));
    }
    return {};
  }

  std::expected<void, std::string> reopen_from(const fs::path& directory) {
    db_.reset();
    try {
      exchange_directories(directory_, directory);
    } catch (const fs::filesystem_error&) {
      if (auto former = open(); !former) return former;
      throw;
    }
    return open();
  }

  const fs::path directory_;
  const Lifetime lifetime_;
  StopAtGap gap_filter_;
  mutable std::shared_mutex replacement_;
  std::unique_ptr<rocksdb::DB> db_;
  std::mutex writing_;
  // Debian's RocksDB aborts if a log whose write has failed is written again, or closed.
  std::optional<std::string> failed_;
};

}  // namespace

std::expected<std::unique_ptr<DiskStore>, std::string> open_store(const fs::path& directory, Lifetime lifetime) {
  auto store = std::make_unique<RocksStore>(directory, lifetime);
  if (const auto opened = store->open(); !opened) return std::unexpected(opened.error());
  return store;
}

}  // namespace troupe::storage

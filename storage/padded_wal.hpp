#pragma once

namespace rocksdb {
class Env;
}

namespace troupe::storage {

// RocksDB's environment, with write-ahead logs that are filled with zeros ahead of their end.
//
// Syncing a file that grew also writes its inode, or commits the file system's journal with every job's changes in
// it. Overwriting zeros needs neither, which halves the cost of a commit. RocksDB's reader skips them.
rocksdb::Env& padded_wal_environment();

}  // namespace troupe::storage

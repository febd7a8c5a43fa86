#pragma once

#include <filesystem>
#include <memory>

#include "storage/store.hpp"

namespace troupe::storage {

// A temporary store is deleted when its process ends, so waiting for the disk would protect nothing.
enum class Lifetime { durable, temporary };

class DiskStore : public Store {
 public:
  // Makes `directory`, which must be absent and on the same file system, a copy of the store as it is now.
  virtual std::expected<void, std::string> checkpoint(const std::filesystem::path& directory) = 0;
  // Becomes the store in `directory`, which is then gone. Readers wait meanwhile. A crash leaves the old or the new.
  virtual std::expected<void, std::string> replace_with(const std::filesystem::path& directory) = 0;
};

// Opens the RocksDB database in `directory`, or creates it.
std::expected<std::unique_ptr<DiskStore>, std::string> open_store(const std::filesystem::path& directory,
                                                                  Lifetime lifetime);

}  // namespace troupe::storage

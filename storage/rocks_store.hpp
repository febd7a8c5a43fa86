#pragma once

#include <filesystem>
#include <memory>

#include "storage/store.hpp"

namespace troupe::storage {

// A temporary store is deleted when its process ends, so waiting for the disk would protect nothing.
enum class Lifetime { durable, temporary };

// Opens the RocksDB database in `directory`, or creates it.
std::expected<std::unique_ptr<Store>, std::string> open_store(const std::filesystem::path& directory,
                                                              Lifetime lifetime);

}  // namespace troupe::storage

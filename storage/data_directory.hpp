#pragma once

#include <expected>
#include <filesystem>
#include <string>
#include <string_view>

#include "storage/file.hpp"

namespace troupe::storage {

// The version of everything under a data directory: keys, messages, blobs and logs.
inline constexpr unsigned kFormatVersion = 1;

// Marks a directory as a node's, and is locked while the node runs.
inline constexpr std::string_view kLockFile = "troupe.lock";

// A node's directory, held by one process at a time for as long as this object lives.
class DataDirectory {
 public:
  // Creates the directory if it is absent or empty. One that is in use, of a newer format, or filled with
  // something else is refused and left as it was.
  static std::expected<DataDirectory, std::string> claim(const std::filesystem::path& path);

  // Absolute, and free of links.
  std::filesystem::path path() const { return lock_.path().parent_path(); }

 private:
  explicit DataDirectory(File lock) : lock_(std::move(lock)) {}

  File lock_;
};

}  // namespace troupe::storage

#pragma once

#include <filesystem>
#include <string_view>

#include "storage/file.hpp"

namespace troupe::storage {

// A private directory under TMPDIR that is removed with this object. If its process is killed first, the next one
// made with the same prefix removes it. Throws if it cannot be made.
class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(std::string_view prefix);
  ~TemporaryDirectory();

  // Absolute, and free of links.
  std::filesystem::path path() const { return lock_.path().parent_path(); }

 private:
  File lock_;
};

}  // namespace troupe::storage

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/failure.hpp"
#include "cli/file.hpp"

namespace troupe::cli {

// The files, links and directories that go into a snapshot, each directory before its content.
class Listing {
 public:
  struct Entry {
    std::string path;  // In the archive, and below the root.
    Descriptor held;   // If set, this is read in place of the path.
  };

  Listing(std::filesystem::path root, uint64_t max_bytes) : root_(std::move(root)), max_bytes_(max_bytes) {}

  // Adds what is below the root, which is a work tree or a plain directory. Stops as soon as the limit is passed.
  Result<> add_root();

  // Adds another directory as `.git`, holding its files open so that it may be removed.
  Result<> add_git_directory(const std::filesystem::path& directory);

  const std::filesystem::path& root() const { return root_; }
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  Result<> add_work_tree(const std::string& prefix);
  Result<> add_plain_directory(const std::string& prefix);
  Result<> add_path(const std::string& path, bool with_content);
  bool admit_directory(const std::string& path);
  Result<> add(Entry entry, uint64_t size);

  std::filesystem::path root_;
  uint64_t max_bytes_;
  uint64_t bytes_ = 0;
  std::vector<Entry> entries_;
  std::unordered_map<std::string, bool> admitted_;
};

}  // namespace troupe::cli

#pragma once

#include <cstdint>
#include <expected>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace troupe::storage {

// An open file or directory. A failed call throws std::filesystem::filesystem_error, which names the path.
class File {
 public:
  // Takes open(2)'s flags. A new file is readable by its owner alone.
  File(std::filesystem::path path, int flags);
  File(File&& other) noexcept : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&&) = delete;
  ~File();

  uint64_t size() const;
  // Shorter than `length` only at the end of the file.
  std::string read(uint64_t offset, size_t length) const;
  void append(std::string_view bytes);
  void sync();
  // Has the disk start on what was written, so that a later `sync` finds little left.
  void begin_sync();
  // False if another process holds the lock. The lock ends with this object.
  bool try_lock();
  // Waits for it.
  void lock();

  const std::filesystem::path& path() const { return path_; }

 private:
  [[noreturn]] void fail(const char* action) const;

  std::filesystem::path path_;
  int descriptor_;
};

std::string read_file(const std::filesystem::path& path);
// After a crash, `path` holds either what it held before or all of `content`.
void replace_file(const std::filesystem::path& path, std::string_view content);
void sync_directory(const std::filesystem::path& path);

}  // namespace troupe::storage

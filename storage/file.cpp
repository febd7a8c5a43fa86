#include "storage/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace troupe::storage {

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0600)) {
  if (descriptor_ < 0) fail("cannot open");
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

uint64_t File::size() const {
  struct stat facts{};
  if (::fstat(descriptor_, &facts) != 0) fail("cannot examine");
  return facts.st_size;
}

std::string File::read(uint64_t offset, size_t length) const {
  std::string bytes;
  ssize_t got = 0;
  bytes.resize_and_overwrite(length, [&](char* data, size_t /*capacity*/) {
    size_t done = 0;
    while (done < length && (got = ::pread(descriptor_, data + done, length - done, offset + done)) > 0) done += got;
    return done;
  });
  if (got < 0) fail("cannot read");
  return bytes;
}

void File::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0) fail("cannot write");
    bytes.remove_prefix(written);
  }
}

void File::begin_sync() { ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE); }

void File::sync() {
  if (::fsync(descriptor_) != 0) fail("cannot sync");
}

bool File::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail("cannot lock");
  return false;
}

void File::lock() {
  if (::flock(descriptor_, LOCK_EX) != 0) fail("cannot lock");
}

void File::fail(const char* action) const {
  throw std::filesystem::filesystem_error(action, path_, std::error_code(errno, std::generic_category()));
}

std::string read_file(const std::filesystem::path& path) {
  const File file(path, O_RDONLY);
  return file.read(0, file.size());
}

void replace_file(const std::filesystem::path& path, std::string_view content) {
  File draft(path.string() + ".new", O_WRONLY | O_CREAT | O_TRUNC);
  draft.append(content);
  draft.sync();
  std::filesystem::rename(draft.path(), path);
  sync_directory(path.parent_path());
}

void sync_directory(const std::filesystem::path& path) { File(path, O_RDONLY | O_DIRECTORY).sync(); }

}  // namespace troupe::storage

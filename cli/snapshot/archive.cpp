#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <vector>

#include "cli/snapshot/snapshot.hpp"

namespace troupe::cli {
namespace {

constexpr int kArchiveBlockBytes = 256 << 10;

class TarWriter {
 public:
  explicit TarWriter(const std::function<bool(std::string_view)>& write) : write_(write) {
    // This format takes names as bytes. With pax, tar warns of every name that the locale cannot convert.
    archive_write_set_format_gnutar(archive_.get());
    archive_write_set_bytes_per_block(archive_.get(), kArchiveBlockBytes);
    archive_write_set_bytes_in_last_block(archive_.get(), 1);
    archive_write_open(archive_.get(), this, nullptr, send, nullptr);
  }
  TarWriter(const TarWriter&) = delete;
  TarWriter& operator=(const TarWriter&) = delete;
  // Freeing an open archive would write its ending, and make it look whole.
  ~TarWriter() { abandoned_ = true; }

  // `file` is open for a regular file, and `target` is set for a link. Owners are left out.
  Result<> add(const std::string& path, const struct stat& status, int file, const std::string& target) {
    archive_entry* entry = archive_entry_clear(entry_.get());
    archive_entry_copy_pathname(entry, path.c_str());
    archive_entry_set_mode(entry, status.st_mode & ~(S_ISUID | S_ISGID));
    archive_entry_set_mtime(entry, status.st_mtime, 0);
    archive_entry_set_size(entry, S_ISREG(status.st_mode) ? status.st_size : 0);
    if (S_ISLNK(status.st_mode)) archive_entry_copy_symlink(entry, target.c_str());
    if (archive_write_header(archive_.get(), entry) < ARCHIVE_WARN) return failure();
    return S_ISREG(status.st_mode) ? copy(file, status.st_size) : Result<>();
  }

  Result<> close() { return archive_write_close(archive_.get()) == ARCHIVE_OK ? Result<>() : failure(); }

 private:
  static la_ssize_t send(archive* target, void* self, const void* data, size_t size) {
    const auto& writer = *static_cast<TarWriter*>(self);
    if (!writer.abandoned_ && writer.write_({static_cast<const char*>(data), size})) return static_cast<ssize_t>(size);
    archive_set_error(target, ECANCELED, "the upload was interrupted");
    return -1;
  }

  Result<> copy(int file, off_t size) {
    for (off_t offset = 0; offset < size;) {
      const ssize_t count = pread(file, block_.data(), std::min<size_t>(block_.size(), size - offset), offset);
      if (count <= 0) return fail(Exit::kFailed, count == 0 ? "it changed while it was read" : std::strerror(errno));
      if (archive_write_data(archive_.get(), block_.data(), count) < 0) return failure();
      offset += count;
    }
    return {};
  }

  std::unexpected<Failure> failure() const {
    const char* reason = archive_error_string(archive_.get());
    return fail(Exit::kFailed, reason == nullptr ? "the archive cannot be written" : reason);
  }

  const std::function<bool(std::string_view)>& write_;
  bool abandoned_ = false;
  std::vector<char> block_ = std::vector<char>(kArchiveBlockBytes);
  std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry_{archive_entry_new(), archive_entry_free};
  std::unique_ptr<archive, decltype(&archive_write_free)> archive_{archive_write_new(), archive_write_free};
};

Result<> archive_open_file(TarWriter& writer, const std::string& path, const Descriptor& file) {
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return fail(Exit::kFailed, std::strerror(errno));
  return writer.add(path, status, file.get(), "");
}

Result<> archive_path(TarWriter& writer, const std::string& path, const std::filesystem::path& on_disk) {
  struct stat status{};
  if (lstat(on_disk.c_str(), &status) != 0) {
    return errno == ENOENT ? Result<>() : fail(Exit::kFailed, std::strerror(errno));
  }
  if (S_ISREG(status.st_mode)) {
    return archive_open_file(writer, path, Descriptor(open(on_disk.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC)));
  }
  std::error_code error;
  const std::string target = S_ISLNK(status.st_mode) ? read_symlink(on_disk, error) : "";
  if (error) return fail(Exit::kFailed, error.message());
  return writer.add(path, status, -1, target);
}

}  // namespace

Result<> write_archive(const Listing& listing, const std::function<bool(std::string_view)>& write) {
  TarWriter writer(write);
  for (const auto& [path, held] : listing.entries()) {
    const Result<> added =
        held ? archive_open_file(writer, path, held) : archive_path(writer, path, listing.root() / path);
    if (added) continue;
    return fail(Exit::kFailed, fmt::format("cannot put {} into the snapshot: {}", path, added.error().message));
  }
  return writer.close();
}

}  // namespace troupe::cli

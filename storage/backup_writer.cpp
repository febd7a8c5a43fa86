#include <archive_entry.h>
#include <fcntl.h>

#include <chrono>
#include <stdexcept>

#include "storage/backup.hpp"
#include "storage/backup_format.hpp"
#include "storage/data_directory.hpp"
#include "storage/file.hpp"

namespace troupe::storage {
namespace {

namespace fs = std::filesystem;

// Failures throw std::runtime_error.
class BackupWriter {
 public:
  explicit BackupWriter(const ByteSink& sink) : sink_(sink) {
    check(archive_write_set_format_gnutar(archive_.get()));
    check(archive_write_add_filter_zstd(archive_.get()));
    check(archive_write_set_bytes_per_block(archive_.get(), backup::kBlockBytes));
    check(archive_write_set_bytes_in_last_block(archive_.get(), 1));
    check(archive_write_open(archive_.get(), this, nullptr, send, nullptr));
  }
  BackupWriter(const BackupWriter&) = delete;
  // Freeing an open archive writes its ending.
  ~BackupWriter() { ended_ = true; }

  void add_text(std::string_view name, std::string_view text) {
    begin(std::string(name), text.size());
    write(text);
  }

  void add_file(std::string_view folder, const fs::path& path) {
    const File file(path, O_RDONLY);
    const uint64_t size = file.size();
    begin(std::string(folder) + path.filename().string(), size);
    for (uint64_t offset = 0; offset < size; offset += backup::kBlockBytes) {
      const size_t length = std::min<uint64_t>(backup::kBlockBytes, size - offset);
      const std::string block = file.read(offset, length);
      if (block.size() < length) throw std::runtime_error(path.string() + " changed while it was read");
      write(block);
    }
  }

  void finish() {
    add_text(backup::kSeal, digest_.hex());
    check(archive_write_close(archive_.get()));
  }

 private:
  static la_ssize_t send(archive* stream, void* self, const void* data, size_t size) {
    auto& writer = *static_cast<BackupWriter*>(self);
    writer.ended_ = writer.ended_ || !writer.sink_({static_cast<const char*>(data), size});
    if (!writer.ended_) return static_cast<la_ssize_t>(size);
    archive_set_error(stream, ECANCELED, "its receiver took no more");
    return -1;
  }

  void begin(const std::string& name, uint64_t size) {
    archive_entry* entry = archive_entry_clear(entry_.get());
    archive_entry_copy_pathname(entry, name.c_str());
    archive_entry_set_mode(entry, AE_IFREG | 0600);
    archive_entry_set_size(entry, static_cast<la_int64_t>(size));
    check(archive_write_header(archive_.get(), entry));
    digest_.begin_file(name, size);
  }

  void write(std::string_view bytes) {
    check(archive_write_data(archive_.get(), bytes.data(), bytes.size()));
    digest_.add(bytes);
  }

  void check(la_ssize_t result) const {
    if (result < 0 || ended_) throw std::runtime_error(backup::error_of(archive_.get()));
  }

  const ByteSink& sink_;
  bool ended_ = false;
  backup::Digest digest_;
  std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry_{archive_entry_new(), archive_entry_free};
  std::unique_ptr<archive, decltype(&archive_write_free)> archive_{archive_write_new(), archive_write_free};
};

std::expected<std::vector<fs::path>, std::string> chosen_blobs(const fs::path& copy, const BlobChoice& choose) {
  if (!choose) return {};
  const auto opened = open_store(copy, Lifetime::temporary);
  if (!opened) return std::unexpected(opened.error());
  return choose(**opened);
}

}  // namespace

std::expected<void, std::string> write_backup(DiskStore& store, const fs::path& scratch, const BlobChoice& choose,
                                              const ByteSink& sink) try {
  const auto made = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch());
  const backup::Scratch copy(scratch);
  if (auto copied = store.checkpoint(copy.path()); !copied) return copied;
  const auto blobs = chosen_blobs(copy.path(), choose);
  if (!blobs) return std::unexpected(blobs.error());

  BackupWriter writer(sink);
  writer.add_text(backup::kLabel, fmt::format("{} {}\n", kFormatVersion, made.count()));
  for (const auto& file : fs::directory_iterator(copy.path())) writer.add_file(backup::kStoreFolder, file);
  for (const fs::path& blob : *blobs) writer.add_file(backup::kBlobFolder, blob);
  writer.finish();
  return {};
} catch (const std::runtime_error& error) {
  return std::unexpected(std::string("cannot write the backup: ") + error.what());
}

}  // namespace troupe::storage

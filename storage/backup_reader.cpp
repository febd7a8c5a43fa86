#include <archive_entry.h>
#include <fcntl.h>

#include <sstream>
#include <stdexcept>

#include "storage/backup.hpp"
#include "storage/backup_format.hpp"
#include "storage/data_directory.hpp"
#include "storage/file.hpp"

namespace troupe::storage {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNoBackup = "it is not a Troupe backup";
constexpr la_int64_t kMaxTextBytes = 256;

// Failures throw std::runtime_error.
class BackupReader {
 public:
  explicit BackupReader(const ByteSource& source) : source_(source) {
    archive_read_support_format_tar(archive_.get());
    archive_read_support_filter_zstd(archive_.get());
    if (archive_read_open(archive_.get(), this, nullptr, receive, nullptr) == ARCHIVE_OK) return;
    if (interruption_ || archive_filter_code(archive_.get(), 0) == ARCHIVE_FILTER_ZSTD) fail();
    throw std::runtime_error("it is cut short, damaged, or not a Troupe backup");
  }
  BackupReader(const BackupReader&) = delete;

  // The name of the next file; empty at the end.
  std::string next() {
    const int result = archive_read_next_header(archive_.get(), &entry_);
    if (result == ARCHIVE_EOF) return "";
    if (result != ARCHIVE_OK || archive_entry_pathname(entry_) == nullptr) fail();
    std::string name = archive_entry_pathname(entry_);
    if (archive_entry_filetype(entry_) != AE_IFREG || archive_entry_hardlink(entry_) != nullptr ||
        archive_entry_sparse_count(entry_) != 0) {
      throw std::runtime_error("it holds " + name + ", which is not a plain file");
    }
    digest_.begin_file(name, archive_entry_size(entry_));
    return name;
  }

  std::string text() {
    if (archive_entry_size(entry_) > kMaxTextBytes) throw std::runtime_error(kNoBackup);
    std::string text;
    for (std::string_view block = read(); !block.empty(); block = read()) text += block;
    return text;
  }

  void save(const fs::path& path) {
    fs::create_directories(path.parent_path());
    File file(path, O_WRONLY | O_CREAT | O_TRUNC);
    for (std::string_view block = read(); !block.empty(); block = read()) file.append(block);
    file.sync();
  }

  std::string digest() const { return digest_.hex(); }

 private:
  static la_ssize_t receive(archive* /*stream*/, void* self, const void** data) {
    auto& reader = *static_cast<BackupReader*>(self);
    auto bytes = reader.source_();
    if (!bytes) {
      reader.interruption_ = bytes.error();
      return -1;
    }
    reader.received_ = std::move(*bytes);
    *data = reader.received_.data();
    return std::ssize(reader.received_);
  }

  std::string_view read() {
    const la_ssize_t count = archive_read_data(archive_.get(), block_.data(), block_.size());
    if (count < 0) fail();
    const std::string_view bytes(block_.data(), count);
    digest_.add(bytes);
    return bytes;
  }

  [[noreturn]] void fail() const {
    throw std::runtime_error(
        interruption_.value_or("it is cut short or damaged (" + backup::error_of(archive_.get()) + ")"));
  }

  const ByteSource& source_;
  std::string received_;
  std::optional<std::string> interruption_;
  std::vector<char> block_ = std::vector<char>(backup::kBlockBytes);
  backup::Digest digest_;
  archive_entry* entry_ = nullptr;
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(), archive_read_free};
};

int64_t read_label(BackupReader& reader) {
  unsigned format = 0;
  int64_t made_unix_ms = 0;
  if (reader.next() != backup::kLabel || !(std::istringstream(reader.text()) >> format >> made_unix_ms)) {
    throw std::runtime_error(kNoBackup);
  }
  if (format > kFormatVersion) {
    throw std::runtime_error(
        fmt::format("its format {} is newer than this program's {}; use a newer Troupe", format, kFormatVersion));
  }
  return made_unix_ms;
}

bool lies_directly_in(std::string_view folder, std::string_view name) {
  if (!name.starts_with(folder)) return false;
  name.remove_prefix(folder.size());
  return !name.empty() && !name.starts_with('.') && !name.contains('/');
}

void unpack(BackupReader& reader, const fs::path& store, const fs::path& blobs) {
  for (;;) {
    const std::string digest = reader.digest();
    const std::string name = reader.next();
    if (name.empty()) throw std::runtime_error("it is cut short");
    if (name == backup::kSeal) {
      if (reader.text() != digest) throw std::runtime_error("it is damaged: its checksum does not match");
      break;
    }
    const bool of_store = lies_directly_in(backup::kStoreFolder, name);
    if (!of_store && !lies_directly_in(backup::kBlobFolder, name)) {
      throw std::runtime_error("it holds " + name + ", which is no part of a backup");
    }
    reader.save((of_store ? store : blobs) / fs::path(name).filename());
  }
  if (!reader.next().empty()) throw std::runtime_error("it holds files after its checksum");
  if (!fs::exists(store / "CURRENT")) throw std::runtime_error("it holds no store");
}

void move_blobs(const fs::path& from, const fs::path& to) {
  if (!fs::exists(from)) return;
  for (const auto& blob : fs::directory_iterator(from)) fs::rename(blob, to / blob.path().filename());
  sync_directory(to);
  sync_directory(fs::absolute(to).parent_path());
}

}  // namespace

std::expected<int64_t, std::string> read_backup(const ByteSource& source, const fs::path& store_directory,
                                                const fs::path& blob_directory) try {
  if (fs::exists(store_directory)) throw std::runtime_error(store_directory.string() + " exists already");
  // Nothing takes its place before the checksum is known to match.
  const backup::Scratch store(store_directory.string() + ".incoming");
  const backup::Scratch blobs(blob_directory / ("." + store_directory.filename().string() + ".incoming"));

  BackupReader reader(source);
  const int64_t made_unix_ms = read_label(reader);
  unpack(reader, store.path(), blobs.path());

  move_blobs(blobs.path(), blob_directory);
  sync_directory(store.path());
  fs::rename(store.path(), store_directory);
  sync_directory(fs::absolute(store_directory).parent_path());
  return made_unix_ms;
} catch (const std::runtime_error& error) {
  return std::unexpected(std::string("cannot read the backup: ") + error.what());
}

}  // namespace troupe::storage

#include "storage/padded_wal.hpp"

#include <fcntl.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <array>

#include "storage/file.hpp"

namespace troupe::storage {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

constexpr std::array<char, size_t{16} << 10> kZeros{};
constexpr uint64_t kPaddingBytes = uint64_t{256} << 10;

class PaddedLog final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  PaddedLog(std::unique_ptr<rocksdb::FSWritableFile> log, const std::string& path)
      : FSWritableFileOwnerWrapper(std::move(log)), end_(path, O_WRONLY | O_APPEND) {}

  using FSWritableFileOwnerWrapper::Append;

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options, IODebugContext* debug) override try {
    IOStatus status = target()->Append(data, options, debug);
    written_ += data.size();
    if (status.ok() && written_ > padded_) {
      for (padded_ = written_; padded_ < written_ + kPaddingBytes; padded_ += kZeros.size()) {
        end_.append({kZeros.data(), kZeros.size()});
      }
    }
    return status;
  } catch (const std::filesystem::filesystem_error& error) {
    return IOStatus::IOError(error.what());
  }

 private:
  File end_;
  uint64_t written_ = 0;
  uint64_t padded_ = 0;
};

class PaddingFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  PaddingFileSystem() : FileSystemWrapper(Default()) {}

  const char* Name() const override { return "PaddingFileSystem"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* debug) override try {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (status.ok() && path.ends_with(".log")) *file = std::make_unique<PaddedLog>(std::move(*file), path);
    return status;
  } catch (const std::filesystem::filesystem_error& error) {
    return IOStatus::IOError(error.what());
  }
};

}  // namespace

rocksdb::Env& padded_wal_environment() {
  static const std::unique_ptr<rocksdb::Env> environment =
      rocksdb::NewCompositeEnv(std::make_shared<PaddingFileSystem>());
  return *environment;
}

}  // namespace troupe::storage

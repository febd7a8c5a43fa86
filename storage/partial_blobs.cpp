#include "storage/partial_blobs.hpp"

#include <fcntl.h>

namespace troupe::storage {

namespace fs = std::filesystem;

PartialBlobs::PartialBlobs(BlobStore& blobs) : blobs_(blobs) {
  constexpr size_t kBootIdLength = 36;
  const fs::path boots = blobs.path("partial");
  directory_ = boots / File("/proc/sys/kernel/random/boot_id", O_RDONLY).read(0, kBootIdLength);
  if (exists(directory_)) return;
  remove_all(boots);
  create_directories(directory_);
}

uint64_t PartialBlobs::append(std::string_view name, uint64_t offset, std::string_view bytes) {
  constexpr size_t kBulkBytes = size_t{256} << 10;
  File copy(path(name), O_WRONLY | O_CREAT | O_APPEND);
  copy.lock();
  if (const uint64_t size = copy.size(); size != offset) return size;
  copy.append(bytes);
  if (bytes.size() >= kBulkBytes) copy.begin_sync();
  return offset + bytes.size();
}

void PartialBlobs::finish(std::string_view name, std::string_view as) {
  blobs_.adopt(path(name), as);
  remove(path(name));
}

uint64_t PartialBlobs::size(std::string_view name) const {
  std::error_code absent;
  const uint64_t bytes = file_size(path(name), absent);
  return absent ? 0 : bytes;
}

}  // namespace troupe::storage

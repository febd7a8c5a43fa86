#pragma once

#include <filesystem>
#include <string_view>

#include "storage/blob_store.hpp"

namespace troupe::storage {

// The beginnings of blobs that are still arriving. They outlive the process, so that a sender resumes by offset, but
// not a restart of the machine, since they are not synced. Names must be fit for files. Safe to call from any thread.
// Failures throw std::filesystem::filesystem_error.
class PartialBlobs {
 public:
  explicit PartialBlobs(BlobStore& blobs);

  // Appends the bytes if the copy ends at `offset`. Returns where it ends now.
  uint64_t append(std::string_view name, uint64_t offset, std::string_view bytes);
  // Makes the copy the blob `as`.
  void finish(std::string_view name, std::string_view as);

  uint64_t size(std::string_view name) const;
  std::filesystem::path path(std::string_view name) const { return directory_ / name; }

 private:
  BlobStore& blobs_;
  std::filesystem::path directory_;
};

}  // namespace troupe::storage

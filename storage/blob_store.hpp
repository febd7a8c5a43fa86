#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "storage/file.hpp"

struct evp_md_ctx_st;

namespace troupe::storage {

// Immutable files too large for the journal. A blob has its name only once it is whole and on disk.
// Safe to call from any thread. Failures throw std::filesystem::filesystem_error.
class BlobStore {
 public:
  // A blob being written. It leaves nothing behind unless it is finished.
  class Draft {
   public:
    explicit Draft(BlobStore& store);
    Draft(const Draft&) = delete;
    ~Draft();

    void append(std::string_view bytes);
    // Returns the blob's name: the SHA-256 of its content, in hexadecimal.
    std::string finish();

   private:
    BlobStore& store_;
    File file_;
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> digest_;
  };

  // Discards the drafts that a crash left.
  explicit BlobStore(std::filesystem::path directory);

  // Makes a file that no longer changes, on the same file system, a blob without copying it. Safe to repeat.
  void adopt(const std::filesystem::path& file, std::string_view name);

  // False for any text that is not the name of a blob.
  bool contains(std::string_view name) const;
  std::filesystem::path path(std::string_view name) const { return directory_ / name; }

 private:
  std::filesystem::path drafts() const { return directory_ / "drafts"; }

  std::filesystem::path directory_;
  std::atomic<uint64_t> next_draft_ = 0;
};

}  // namespace troupe::storage

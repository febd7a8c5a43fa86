#include "storage/blob_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

namespace troupe::storage {

namespace fs = std::filesystem;

BlobStore::Draft::Draft(BlobStore& store)
    : store_(store),
      file_(store.drafts() / std::to_string(store.next_draft_++), O_WRONLY | O_CREAT | O_EXCL),
      digest_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  EVP_DigestInit(digest_.get(), EVP_sha256());
}

BlobStore::Draft::~Draft() {
  std::error_code ignored;
  fs::remove(file_.path(), ignored);
}

void BlobStore::Draft::append(std::string_view bytes) {
  EVP_DigestUpdate(digest_.get(), bytes.data(), bytes.size());
  file_.append(bytes);
}

std::string BlobStore::Draft::finish() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  EVP_DigestFinal(digest_.get(), digest.data(), nullptr);
  std::string name = fmt::format("{:02x}", fmt::join(digest, ""));
  store_.adopt(file_.path(), name);
  return name;
}

BlobStore::BlobStore(fs::path directory) : directory_(std::move(directory)) {
  fs::remove_all(drafts());
  fs::create_directories(drafts());
}

void BlobStore::adopt(const fs::path& file, std::string_view name) {
  if (!contains(name)) {
    File content(file, O_RDONLY);
    content.sync();
    std::error_code error;
    fs::create_hard_link(file, path(name), error);
    if (error && error != std::errc::file_exists) throw fs::filesystem_error("cannot store", file, error);
    // A file system without a journal writes the link count with the file, not with the directory.
    content.sync();
  }
  sync_directory(directory_);
}

bool BlobStore::contains(std::string_view name) const {
  std::error_code absent;
  return !name.contains('/') && !name.contains('\0') && fs::is_regular_file(path(name), absent);
}

}  // namespace troupe::storage

// What the writer and the reader of a backup share. backup.hpp describes the format.
#pragma once

#include <archive.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace troupe::storage::backup {

inline constexpr std::string_view kLabel = "troupe-backup";
inline constexpr std::string_view kStoreFolder = "store/";
inline constexpr std::string_view kBlobFolder = "blobs/";
inline constexpr std::string_view kSeal = "sha256";

inline constexpr size_t kBlockBytes = size_t{256} << 10;

// Neither tar nor libarchive's zstd frames check the content.
class Digest {
 public:
  Digest() { EVP_DigestInit(context_.get(), EVP_sha256()); }

  void begin_file(std::string_view name, uint64_t size) { add(fmt::format("{0}{2}{1}{2}", name, size, '\0')); }
  void add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

  // Of all that was added so far.
  std::string hex() const {
    const Context copy{EVP_MD_CTX_new(), EVP_MD_CTX_free};
    EVP_MD_CTX_copy(copy.get(), context_.get());
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    EVP_DigestFinal(copy.get(), digest.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(digest, ""));
  }

 private:
  using Context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;
  Context context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

// A directory that is absent when this object begins and when it ends, whatever a crash left there.
class Scratch {
 public:
  explicit Scratch(std::filesystem::path path) : path_(std::move(path)) { std::filesystem::remove_all(path_); }
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

inline std::string error_of(archive* stream) {
  const char* reason = archive_error_string(stream);
  return reason == nullptr ? "no reason given" : reason;
}

}  // namespace troupe::storage::backup

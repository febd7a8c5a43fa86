// OpenSSL's newer interface would link all of its providers into the keeper.
#define OPENSSL_SUPPRESS_DEPRECATED

#include "runtime/keeper/program/holder/hash_files.hpp"

#include <fcntl.h>
#include <openssl/sha.h>
#include <sys/stat.h>

#include <array>
#include <vector>

#include "runtime/keeper/program/holder/glob.hpp"

namespace troupe::keeper {
namespace {

class Sha256 {
 public:
  using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

  Sha256() { SHA256_Init(&context_); }
  void add(const void* bytes, std::size_t count) { SHA256_Update(&context_, bytes, count); }
  Digest finish() {
    Digest digest{};
    SHA256_Final(digest.data(), &context_);
    return digest;
  }

 private:
  SHA256_CTX context_{};
};

Fallible<Sha256::Digest> digest_of_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file) return cannot("read", path);
  Sha256 hash;
  std::array<char, 64 << 10> buffer;
  while (const ssize_t count = read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0) return cannot("read", path);
    hash.add(buffer.data(), count);
  }
  return hash.finish();
}

std::string digest_text(const Sha256::Digest& digest) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : digest) text += {kDigits[byte >> 4], kDigits[byte & 0xF]};
  return text;
}

}  // namespace

Fallible<std::string> hash_files(const v1::FilesHash& request, const std::string& home) {
  std::vector<std::string> patterns(request.patterns().begin(), request.patterns().end());
  const bool follow_links = !patterns.empty() && patterns.front() == "--follow-symbolic-links";
  if (follow_links) patterns.erase(patterns.begin());

  Sha256 all;
  bool found = false;
  const auto searched = glob({request.workspace(), home, follow_links}, patterns, [&](const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return Fallible<>();
    const auto digest = digest_of_file(path);
    if (!digest) return Fallible<>(std::unexpect, digest.error());
    all.add(digest->data(), digest->size());
    found = true;
    return Fallible<>();
  });
  if (!searched) return std::unexpected("hashFiles: " + searched.error());
  return found ? digest_text(all.finish()) : "";
}

}  // namespace troupe::keeper

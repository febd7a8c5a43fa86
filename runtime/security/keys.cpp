#include "runtime/security/keys.hpp"

#include <openssl/sha.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "runtime/security/hex.hpp"
#include "runtime/security/openssl.hpp"

namespace troupe::security {

using namespace openssl;

std::string generate_key() { return write_private_key(own(EVP_EC_gen("P-256")).get()); }

std::string public_key_of(std::string_view private_key) {
  return write_public_key(read_private_key(private_key).get());
}

std::string sign(std::string_view private_key, std::string_view text) {
  const auto key = read_private_key(private_key);
  const auto context = own(EVP_MD_CTX_new());
  checked(EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1);
  size_t size = EVP_PKEY_get_size(key.get());
  std::string signature(size, '\0');
  checked(EVP_DigestSign(context.get(), buffer_of(signature), &size, bytes_of(text), text.size()) == 1);
  signature.resize(size);
  return signature;
}

bool verify(std::string_view public_key, std::string_view text, std::string_view signature) {
  const auto key = read_public_key(public_key);
  if (!key || signature.empty()) return false;
  const ErrorScope errors;
  const auto context = own(EVP_MD_CTX_new());
  checked(EVP_DigestVerifyInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1);
  return EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(), bytes_of(text), text.size()) == 1;
}

std::string fingerprint(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  checked(SHA256(bytes_of(bytes), bytes.size(), buffer_of(digest)));
  return to_hex(digest);
}

// The kernel's generator needs no setting up, unlike OpenSSL's.
std::string random_bytes(size_t bytes) {
  constexpr size_t kMostAtOnce = 256;
  std::string random(bytes, '\0');
  for (size_t filled = 0; filled < bytes; filled += kMostAtOnce) {
    if (getentropy(random.data() + filled, std::min(kMostAtOnce, bytes - filled)) != 0) {
      throw std::runtime_error("the kernel gives no random bytes");
    }
  }
  return random;
}

std::string random_hex(size_t bytes) { return to_hex(random_bytes(bytes)); }

}  // namespace troupe::security

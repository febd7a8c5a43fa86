// Sealed text is a format byte, a random nonce, the ciphertext and its tag. An envelope is a public key made for it
// alone, then text sealed under the key that HKDF-SHA256 derives from the two X25519 keys.
#include "runtime/security/sealing.hpp"

#include <stdexcept>

#include "runtime/security/checked_word.hpp"
#include "runtime/security/keys.hpp"
#include "runtime/security/openssl.hpp"

namespace troupe::security {
namespace {

using namespace openssl;

constexpr char kSealFormat = 1;
constexpr size_t kKeyBytes = 32;
constexpr size_t kNonceBytes = 12;
constexpr size_t kTagBytes = 16;
static_assert(kSealOverheadBytes == 1 + kNonceBytes + kTagBytes);

constexpr std::string_view kEnvelopeBinding = "troupe envelope";
constexpr std::string_view kRecoveryPrefix = "troupe-recovery1";

enum class Direction { decrypt = 0, encrypt = 1 };

Owned<EVP_CIPHER_CTX> start_cipher(Direction direction, std::string_view key, std::string_view nonce,
                                   std::string_view binding) {
  auto cipher = own(EVP_CIPHER_CTX_new());
  checked(EVP_CipherInit_ex2(cipher.get(), EVP_aes_256_gcm(), bytes_of(key), bytes_of(nonce),
                             static_cast<int>(direction), nullptr));
  int size = 0;
  checked(EVP_CipherUpdate(cipher.get(), nullptr, &size, bytes_of(binding), static_cast<int>(binding.size())));
  return cipher;
}

// Nothing if it decrypts and the tag is wrong.
std::optional<std::string> run_cipher(EVP_CIPHER_CTX* cipher, std::string_view input) {
  std::string output(input.size(), '\0');
  int size = 0;
  checked(EVP_CipherUpdate(cipher, buffer_of(output), &size, bytes_of(input), static_cast<int>(input.size())));
  if (EVP_CipherFinal_ex(cipher, buffer_of(output) + output.size(), &size) != 1) return std::nullopt;
  return output;
}

Owned<EVP_PKEY> envelope_key(std::string_view private_key) {
  if (private_key.size() != kKeyBytes) throw std::runtime_error("a private key for envelopes must be 32 bytes");
  return own(EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, nullptr, bytes_of(private_key), kKeyBytes));
}

// Nothing for the few public keys that would give everybody the same secret.
std::optional<std::string> shared_secret(std::string_view private_key, std::string_view public_key) {
  if (private_key.size() != kKeyBytes || public_key.size() != kKeyBytes) return std::nullopt;
  const ErrorScope errors;
  const auto peer = own(EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, bytes_of(public_key), kKeyBytes));
  const auto context = own(EVP_PKEY_CTX_new(envelope_key(private_key).get(), nullptr));
  checked(EVP_PKEY_derive_init(context.get()) == 1);
  std::string secret(kKeyBytes, '\0');
  size_t size = secret.size();
  if (EVP_PKEY_derive_set_peer(context.get(), peer.get()) != 1) return std::nullopt;
  if (EVP_PKEY_derive(context.get(), buffer_of(secret), &size) != 1) return std::nullopt;
  return secret;
}

std::string derive_key(std::string_view secret, std::string_view sender, std::string_view recipient) {
  const std::string parties = std::string(sender).append(recipient);
  const auto context = own(EVP_PKEY_CTX_new_from_name(nullptr, "HKDF", nullptr));
  checked(EVP_PKEY_derive_init(context.get()) == 1);
  checked(EVP_PKEY_CTX_set_hkdf_md(context.get(), EVP_sha256()) == 1);
  checked(EVP_PKEY_CTX_set1_hkdf_key(context.get(), bytes_of(secret), static_cast<int>(secret.size())) == 1);
  checked(EVP_PKEY_CTX_add1_hkdf_info(context.get(), bytes_of(parties), static_cast<int>(parties.size())) == 1);
  std::string key(kKeyBytes, '\0');
  size_t size = key.size();
  checked(EVP_PKEY_derive(context.get(), buffer_of(key), &size) == 1);
  return key;
}

}  // namespace

std::string generate_secret_key() { return random_bytes(kKeyBytes); }

std::string seal(std::string_view key, std::string_view binding, std::string_view plain) {
  if (key.size() != kKeyBytes) throw std::runtime_error("a key for sealing must be 32 bytes");
  const std::string nonce = random_bytes(kNonceBytes);
  const auto cipher = start_cipher(Direction::encrypt, key, nonce, binding);
  const std::string ciphertext = *checked(run_cipher(cipher.get(), plain));
  std::string tag(kTagBytes, '\0');
  checked(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_AEAD_GET_TAG, kTagBytes, tag.data()) == 1);
  return kSealFormat + nonce + ciphertext + tag;
}

std::optional<std::string> unseal(std::string_view key, std::string_view binding, std::string_view sealed) {
  if (key.size() != kKeyBytes || sealed.size() < kSealOverheadBytes || sealed[0] != kSealFormat) return std::nullopt;
  const ErrorScope errors;
  const auto cipher = start_cipher(Direction::decrypt, key, sealed.substr(1, kNonceBytes), binding);
  std::string tag(sealed.substr(sealed.size() - kTagBytes));
  checked(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_AEAD_SET_TAG, kTagBytes, tag.data()) == 1);
  return run_cipher(cipher.get(), sealed.substr(1 + kNonceBytes, sealed.size() - kSealOverheadBytes));
}

std::string envelope_public_key(std::string_view private_key) {
  std::string public_key(kKeyBytes, '\0');
  size_t size = public_key.size();
  checked(EVP_PKEY_get_raw_public_key(envelope_key(private_key).get(), buffer_of(public_key), &size));
  return public_key;
}

std::optional<std::string> close_envelope(std::string_view public_key, std::string_view plain) {
  const std::string own_key = generate_secret_key();
  const std::optional<std::string> secret = shared_secret(own_key, public_key);
  if (!secret) return std::nullopt;
  const std::string sender = envelope_public_key(own_key);
  return sender + seal(derive_key(*secret, sender, public_key), kEnvelopeBinding, plain);
}

std::optional<std::string> open_envelope(std::string_view private_key, std::string_view envelope) {
  const std::string_view sender = envelope.substr(0, kKeyBytes);
  const std::optional<std::string> secret = shared_secret(private_key, sender);
  if (!secret) return std::nullopt;
  const std::string key = derive_key(*secret, sender, envelope_public_key(private_key));
  return unseal(key, kEnvelopeBinding, envelope.substr(kKeyBytes));
}

std::string encode_recovery_key(std::string_view private_key) {
  return encode_word(kRecoveryPrefix, {std::string(private_key)});
}

std::expected<std::string, std::string> decode_recovery_key(std::string_view text) {
  const auto fields = decode_word(kRecoveryPrefix, text);
  if (!fields) return std::unexpected("the recovery key " + fields.error());
  if (fields->size() != 1 || fields->front().size() != kKeyBytes) {
    return std::unexpected("the recovery key does not hold 32 bytes");
  }
  return fields->front();
}

}  // namespace troupe::security

// Encryption at rest. These are stored formats.
#pragma once

#include <cstddef>
#include <expected>
#include <optional>
#include <string>
#include <string_view>

namespace troupe::security {

// 32 random bytes: a key for `seal`, or a private key for envelopes.
std::string generate_secret_key();

// What sealing adds to the size.
inline constexpr size_t kSealOverheadBytes = 29;

// AES-256-GCM. The result opens only with the same key and the same `binding`. `seal` throws if the key is not one.
std::string seal(std::string_view key, std::string_view binding, std::string_view plain);
std::optional<std::string> unseal(std::string_view key, std::string_view binding, std::string_view sealed);

// Envelopes: anyone can close one for an X25519 public key, and only its private key opens it.
std::string envelope_public_key(std::string_view private_key);
// Nothing if `public_key` is not one.
std::optional<std::string> close_envelope(std::string_view public_key, std::string_view plain);
std::optional<std::string> open_envelope(std::string_view private_key, std::string_view envelope);

// A private key for envelopes as a line of text, for an operator to keep.
std::string encode_recovery_key(std::string_view private_key);
std::expected<std::string, std::string> decode_recovery_key(std::string_view text);

}  // namespace troupe::security

// Signing keys, which are P-256. A private key is PEM and a public key is DER. A function that is given a private key
// throws std::runtime_error if it is none.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace troupe::security {

std::string generate_key();
std::string public_key_of(std::string_view private_key);

std::string sign(std::string_view private_key, std::string_view text);
// False too for bytes that are no public key.
bool verify(std::string_view public_key, std::string_view text, std::string_view signature);

// SHA-256, in hexadecimal. That of its public key names a credential.
std::string fingerprint(std::string_view bytes);

// That many unpredictable bytes.
std::string random_bytes(size_t bytes);
// The same, as two lower-case digits each.
std::string random_hex(size_t bytes);

}  // namespace troupe::security

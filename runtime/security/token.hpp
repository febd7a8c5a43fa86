#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::security {

// What a machine needs to join. Its role is not among it: that comes from the cluster's record.
struct JoinToken {
  std::string secret;     // From random_hex. The cluster stores only its fingerprint.
  std::string authority;  // authority_fingerprint
  std::vector<std::string> addresses;
};

// One word that needs no quoting in a shell. Throws if the secret or the authority is not hexadecimal.
std::string encode(const JoinToken& token);
// Ignores space and line ends around it. An error says what is wrong, such as a token cut short, and never quotes it.
std::expected<JoinToken, std::string> decode_token(std::string_view text);

}  // namespace troupe::security

#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "runtime/security/authority.hpp"
#include "runtime/security/keys.hpp"

namespace troupe::security {

using Kind = Subject::Kind;

inline Credential issue(const Authority& authority, const Subject& subject,
                        std::chrono::seconds lifetime = std::chrono::hours(1)) {
  const std::string key = generate_key();
  return {certify(authority, subject, public_key_of(key), lifetime), key};
}

// Oldest first.
inline std::vector<Authority> generations(size_t count) {
  std::vector<Authority> all{create_authority("Troupe 0123456789abcdef0123456789abcdef")};
  while (all.size() < count) all.push_back(next_generation(all.back()));
  return all;
}

inline std::string certificates_of(const std::vector<Authority>& authorities) {
  std::string text;
  for (const Authority& authority : authorities) text += authority.certificate;
  return text;
}

}  // namespace troupe::security

#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/security/authority.hpp"

namespace troupe::security {

// All that a client needs to reach a cluster and prove who it is. It holds a private key.
struct Profile {
  std::vector<std::string> addresses;  // HOST:PORT of each coordinator, with an IPv6 address in brackets.
  std::string authority;               // The certificate of the cluster's authority, in PEM.
  Credential credential;
};

// A profile's file is a JSON object with the keys addresses, authority, certificate and key.
std::string encode(const Profile& profile);
std::expected<Profile, std::string> decode(std::string_view text);

}  // namespace troupe::security

// The cluster's certificate authority, and the certificates that it issues.
//
// Keys are P-256. Who a certificate's holder is, and in what role, is a URI among its subject alternative names.
// Every function throws std::runtime_error if OpenSSL fails or an authority is not one that create_authority made.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace troupe::security {

// Every node's certificate carries this name. Clients verify it in place of the address that they dialled, so that a
// profile works by whatever route reaches the node.
inline constexpr std::string_view kCoordinatorName = "coordinator.troupe.invalid";

inline constexpr std::string_view kAdminUri = "troupe:admin";
inline constexpr std::string_view kNodeUriPrefix = "troupe:node/";

// A certificate and its private key, both in PEM.
struct Credential {
  std::string certificate;
  std::string key;

  bool operator==(const Credential&) const = default;
};

Credential create_authority(std::string_view cluster_id);

// `host` is the name or IP address, without a port, under which other clients than ours may verify the node.
Credential issue_node(const Credential& authority, std::string_view node_name, std::string_view host);

// A client certificate for the whole admin API. It cannot pose as a server.
Credential issue_admin(const Credential& authority);

// That many unpredictable bytes, as two lower-case digits each.
std::string random_hex(size_t bytes);

}  // namespace troupe::security

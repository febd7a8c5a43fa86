// What every gRPC server of a node is set up with.
#pragma once

#include <memory>
#include <string>

#include "runtime/security/authority.hpp"

namespace grpc {
class AuthContext;
class ServerBuilder;
class ServerCredentials;
}  // namespace grpc

namespace troupe::transport {

// Sets the message limit, allows clients' pings, and makes binding a port that is in use an error.
void configure_server(grpc::ServerBuilder& builder);

// TLS 1.3 only, and only for clients with a certificate from `authority`, which is a certificate in PEM.
std::shared_ptr<grpc::ServerCredentials> server_credentials(const std::string& authority,
                                                            const security::Credential& node);

// Whether the caller's certificate is an admin's. A call over an in-process channel has none.
bool is_admin(const grpc::AuthContext& context);

}  // namespace troupe::transport

// What every gRPC server of a node is set up with.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtime/security/authority.hpp"

namespace grpc {
class AuthContext;
class ServerBuilder;
class ServerCredentials;
}  // namespace grpc

namespace troupe::transport {

// Sets the message limit, allows clients' pings, drops clients that answer none, and makes binding a port that is in
// use an error.
void configure_server(grpc::ServerBuilder& builder);

// What a server presents and whom it believes, over TLS 1.3 only. A client's certificate must be from one of the
// authorities. A client may have none, in order to join, so every call must ask `caller_of`.
class ServerIdentity {
 public:
  // `authorities` is PEM, oldest first. Clients are shown the last eight, for `fetch_authority`.
  ServerIdentity(const std::string& authorities, const security::Credential& credential);
  // Must outlive the server.
  ~ServerIdentity();

  // For new connections. Those that are open go on. From any thread.
  void replace(const std::string& authorities, const security::Credential& credential);

  // Listen with these on IP addresses: gRPC does not guard a replacement between the several sockets of a host name.
  std::shared_ptr<grpc::ServerCredentials> credentials() const;

 private:
  struct State;
  const std::unique_ptr<State> state_;
};

// What the caller's certificate says, if it has one. Quick enough for every call.
std::optional<security::CertificateFacts> caller_of(const grpc::AuthContext& context);

}  // namespace troupe::transport

#pragma once

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <memory>
#include <string>

#include "runtime/security/keys.hpp"
#include "runtime/security/profile.hpp"
#include "runtime/transport/server.hpp"

namespace troupe {

inline security::Credential credential_from(const security::Authority& authority, security::Subject::Kind kind) {
  const std::string key = security::generate_key();
  return {security::certify(authority, {kind, "first"}, security::public_key_of(key), std::chrono::hours(1)), key};
}

// A real gRPC server on loopback, set up as a node's is, under an authority of its own.
class LoopbackServer {
 public:
  explicit LoopbackServer(grpc::Service& service) {
    grpc::ServerBuilder builder;
    transport::configure_server(builder);
    builder.AddListeningPort("127.0.0.1:0", identity_.credentials(), &port_);
    builder.RegisterService(&service);
    server_ = builder.BuildAndStart();
  }

  // Without a deadline the server would wait for idle clients to acknowledge.
  ~LoopbackServer() { server_->Shutdown(std::chrono::system_clock::now()); }

  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  security::Profile admin() const {
    return {{address()}, authority_.certificate, credential_from(authority_, security::Subject::Kind::admin)};
  }

 private:
  security::Authority authority_ = security::create_authority("test");
  transport::ServerIdentity identity_{authority_.certificate,
                                      credential_from(authority_, security::Subject::Kind::coordinator)};
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace troupe

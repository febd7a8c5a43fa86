#pragma once

#include <grpcpp/grpcpp.h>

#include <chrono>
#include <memory>
#include <string>

#include "runtime/security/profile.hpp"
#include "runtime/transport/server.hpp"

namespace troupe {

// A real gRPC server on loopback, set up as a node's is, under an authority of its own.
class LoopbackServer {
 public:
  explicit LoopbackServer(grpc::Service& service) {
    grpc::ServerBuilder builder;
    transport::configure_server(builder);
    const auto credentials = transport::server_credentials(authority_.certificate, node_);
    builder.AddListeningPort("127.0.0.1:0", credentials, &port_);
    builder.RegisterService(&service);
    server_ = builder.BuildAndStart();
  }

  // Without a deadline the server would wait for idle clients to acknowledge.
  ~LoopbackServer() { server_->Shutdown(std::chrono::system_clock::now()); }

  const security::Credential& authority() const { return authority_; }
  const security::Credential& node() const { return node_; }
  int port() const { return port_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  security::Profile admin() const { return {{address()}, authority_.certificate, security::issue_admin(authority_)}; }

 private:
  security::Credential authority_ = security::create_authority("test");
  security::Credential node_ = security::issue_node(authority_, "first", "0.0.0.0");
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace troupe

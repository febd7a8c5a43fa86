#pragma once

#include <memory>
#include <string>

#include "runtime/security/authority.hpp"

namespace grpc {
class Channel;
}

namespace troupe::actors {

struct Api;

// A coordinator's two gRPC services. `api` must outlive it.
class Server {
 public:
  // Without a port. Whoever reaches it is in this process, and so is an admin.
  explicit Server(const Api& api);
  // Throws if it cannot listen. `authorities` are those of its clients.
  Server(const Api& api, const std::string& listen, const std::string& authorities,
         const security::Credential& credential);
  // Breaks off the calls that are left.
  ~Server();

  uint16_t port() const;
  std::shared_ptr<grpc::Channel> in_process_channel() const;
  // For new connections.
  void present(const std::string& authorities, const security::Credential& credential);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe::actors

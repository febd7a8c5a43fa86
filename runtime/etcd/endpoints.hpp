#pragma once

#include <chrono>
#include <expected>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/etcd/client.hpp"

namespace google::protobuf {
class MessageLite;
}

namespace troupe::etcd {

// The connections to an etcd's members, and the choice among them. Safe to call from any thread.
class Endpoints {
 public:
  // A learner serves stale reads and nothing else, so each endpoint's health is kept apart for the two.
  enum class Need { stale_read, quorum };

  struct Call {
    const char* method;
    const google::protobuf::MessageLite& request;
    google::protobuf::MessageLite& response;
    std::chrono::milliseconds patience;
  };

  void set_access(Access access);
  std::vector<std::string> addresses() const;

  // Goes from one endpoint to the next until one answers or refuses, or patience runs out, so the call must be safe to
  // repeat. Returns the address that answered.
  std::expected<std::string, std::string> call_any(Need need, const Call& call);
  // Tries once.
  std::expected<void, std::string> call_at(const std::string& address, const Call& call);

 private:
  class Connection;
  using Connections = std::vector<std::shared_ptr<Connection>>;

  Connections connections() const;

  mutable std::mutex mutex_;
  Access access_;
  Connections connections_;
};

}  // namespace troupe::etcd

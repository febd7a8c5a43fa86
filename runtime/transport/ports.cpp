#include "runtime/transport/ports.hpp"

#include <netdb.h>
#include <unistd.h>

#include <memory>
#include <stdexcept>

namespace troupe::transport {
namespace {

constexpr int kPortsTried = 100;

bool can_bind(const std::string& host, int port) {
  const std::string bare = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(bare.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) return false;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  const int probe = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const bool bound = bind(probe, found->ai_addr, found->ai_addrlen) == 0;
  close(probe);
  return bound;
}

}  // namespace

uint16_t free_port_from(const std::string& host, uint16_t first) {
  for (int port = first; port < first + kPortsTried; ++port) {
    if (can_bind(host, port)) return port;
  }
  throw std::runtime_error("no port from " + std::to_string(first) + " on is free on " + host);
}

}  // namespace troupe::transport

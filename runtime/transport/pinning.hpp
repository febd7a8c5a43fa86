#pragma once

#include <expected>
#include <string>

namespace troupe::transport {

struct PinFailure {
  bool foreign = false;  // The server answered, and is of another cluster.
  std::string message;   // For a foreign one, it names that cluster's authority.
};

// The certificate, in PEM, of the authority with this fingerprint, from those that the server at HOST:PORT shows.
// Nothing is sent but a handshake. Takes at most a few seconds.
std::expected<std::string, PinFailure> fetch_authority(const std::string& address, const std::string& fingerprint);

}  // namespace troupe::transport

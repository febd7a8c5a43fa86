// The client's end of a connection to a cluster.
#pragma once

#include <memory>

#include "runtime/security/profile.hpp"

namespace grpc {
class Channel;
}

namespace troupe::transport {

// A setting of gRPC's that this library puts into the process's environment.
inline constexpr const char* kPollIntervalVariable = "GRPC_CLIENT_CHANNEL_BACKUP_POLL_INTERVAL_MS";

// A channel to the first of the profile's addresses that answers, over TLS 1.3 and never through a proxy. It trusts
// only the profile's authority. Host names are resolved now; the connection is made by the first call, and made again
// within a fraction of a second of the server's return. No other channel shares it. An address that is silent
// delays the next by a second. With an empty credential the client shows no certificate.
std::shared_ptr<grpc::Channel> connect(const security::Profile& profile);

// Does the several milliseconds of setting up that OpenSSL would otherwise add to a process's first call. A client in a
// hurry runs it on another thread while it prepares that call.
void warm_up();

}  // namespace troupe::transport

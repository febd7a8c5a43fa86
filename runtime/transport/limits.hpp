#pragma once

#include <chrono>

namespace troupe::transport {

inline constexpr int kMaxMessageBytes = 64 << 20;

// While a call is in progress, each end pings the other after a silence this long.
inline constexpr std::chrono::milliseconds kKeepAlive = std::chrono::seconds(2);
// How long a client waits for the answer before it gives the server up.
inline constexpr std::chrono::milliseconds kServerPingTimeout = std::chrono::seconds(3);
// The same for a server. It is longer, since by default a gRPC client that is busy elsewhere answers only every 5 s.
inline constexpr std::chrono::milliseconds kClientPingTimeout = std::chrono::seconds(8);

}  // namespace troupe::transport

#pragma once

#include <chrono>

namespace troupe::transport {

inline constexpr int kMaxMessageBytes = 64 << 20;

// A client with a call in progress pings this often, and gives up on a server that does not answer in as long again.
inline constexpr std::chrono::milliseconds kKeepAlive = std::chrono::seconds(10);

}  // namespace troupe::transport

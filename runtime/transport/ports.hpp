#pragma once

#include <cstdint>
#include <string>

namespace troupe::transport {

// The first port from `first` on that can be bound on `host` now. Throws if none of the next hundred can.
uint16_t free_port_from(const std::string& host, uint16_t first);

}  // namespace troupe::transport

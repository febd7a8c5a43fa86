// Network addresses as people write them. Nothing is resolved.
#pragma once

#include <string_view>

namespace troupe::formats {

// A name or an IP address. An IPv6 address may be in brackets.
bool is_host(std::string_view text);

// HOST:PORT, with an IPv6 address in brackets and a port from 1.
bool is_host_and_port(std::string_view text);

}  // namespace troupe::formats

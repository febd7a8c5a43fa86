#include "formats/settings/address.hpp"

#include <arpa/inet.h>
#include <re2/re2.h>

#include <cstdint>
#include <string>

namespace troupe::formats {
namespace {

bool is_ipv6(std::string_view text) {
  in6_addr address{};
  return !text.contains('\0') && inet_pton(AF_INET6, std::string(text).c_str(), &address) == 1;
}

}  // namespace

bool is_host(std::string_view text) {
  constexpr size_t kMaxHostBytes = 253;
  static const RE2 name(R"(\w[\w-]*(\.\w[\w-]*)*\.?)");
  if (text.starts_with('[') && text.ends_with(']')) return is_ipv6(text.substr(1, text.size() - 2));
  return text.size() <= kMaxHostBytes && (RE2::FullMatch(text, name) || is_ipv6(text));
}

bool is_host_and_port(std::string_view text) {
  static const RE2 parts(R"((\[.*\]|[^:]*):(\d+))");
  std::string host;
  uint16_t port = 0;
  return RE2::FullMatch(text, parts, &host, &port) && port != 0 && is_host(host);
}

}  // namespace troupe::formats

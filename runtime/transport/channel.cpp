#include "runtime/transport/channel.hpp"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <netdb.h>
#include <openssl/decoder.h>
#include <openssl/kdf.h>
#include <openssl/ssl.h>

#include <array>
#include <cstdlib>

#include "runtime/transport/limits.hpp"

namespace troupe::transport {
namespace {

// Each IP address of HOST:PORT, as [IPV6]:PORT. An IPv4 address is mapped, which gRPC undoes when it connects.
std::vector<std::string> resolve(const std::string& address) {
  const size_t colon = address.rfind(':');
  if (colon == std::string::npos) return {};
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  const addrinfo hints{.ai_flags = AI_V4MAPPED | AI_ALL, .ai_family = AF_INET6, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &first) != 0) return {};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);

  std::vector<std::string> resolved;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    std::array<char, NI_MAXHOST> ip{};
    if (getnameinfo(found->ai_addr, found->ai_addrlen, ip.data(), ip.size(), nullptr, 0, NI_NUMERICHOST) != 0) continue;
    resolved.push_back("[" + std::string(ip.data()) + "]" + address.substr(colon));
  }
  return resolved;
}

// A target of gRPC's is either one host name or a list of IP addresses of one family.
std::string target_of(const std::vector<std::string>& addresses) {
  std::string list;
  for (const std::string& address : addresses) {
    for (const std::string& resolved : resolve(address)) list += (list.empty() ? "" : ",") + resolved;
  }
  // With nothing resolved, gRPC goes on trying the name, and its calls say why they fail.
  if (list.empty() && !addresses.empty()) return "dns:///" + addresses.front();
  return "ipv6:" + list;
}

// While no thread waits in gRPC, as when a pager holds up a command's output, only this poll reads the answers to
// pings. Its default of 5 s is too late for them. gRPC takes it from the environment, which is safe to change before
// `main`.
[[gnu::constructor]] void poll_in_time_for_pings() { setenv(kPollIntervalVariable, "500", 1); }

grpc::ChannelArguments channel_arguments(bool has_alternatives) {
  grpc::ChannelArguments arguments;
  arguments.SetSslTargetNameOverride(std::string(security::kCoordinatorName));
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetMaxSendMessageSize(kMaxMessageBytes);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);

  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 250);
  // Despite its name, this is how long one address has to complete a handshake. The next is tried only then.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, has_alternatives ? 1000 : 3000);

  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepAlive.count());
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kServerPingTimeout.count());
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return arguments;
}

}  // namespace

std::shared_ptr<grpc::Channel> connect(const security::Profile& profile) {
  const auto credentials = grpc::SslCredentials({.pem_root_certs = profile.authority,
                                                 .pem_private_key = profile.credential.key,
                                                 .pem_cert_chain = profile.credential.certificate});
  return grpc::CreateCustomChannel(target_of(profile.addresses), credentials,
                                   channel_arguments(profile.addresses.size() > 1));
}

// OpenSSL builds its table of each kind of algorithm when it first fetches one.
void warm_up() {
  SSL_CTX_free(SSL_CTX_new(TLS_method()));
  OSSL_DECODER_free(OSSL_DECODER_fetch(nullptr, "EC", nullptr));
  EVP_KDF_free(EVP_KDF_fetch(nullptr, "TLS13-KDF", nullptr));
  EVP_MAC_free(EVP_MAC_fetch(nullptr, "HMAC", nullptr));
}

}  // namespace troupe::transport

#include "runtime/transport/server.hpp"

#include <grpc/grpc_security.h>
#include <grpcpp/security/auth_context.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <span>
#include <stdexcept>
#include <utility>

#include "runtime/transport/limits.hpp"

namespace troupe::transport {
namespace {

constexpr size_t kAuthoritiesShown = 8;
constexpr size_t kMaxRememberedCallers = 4096;
constexpr int kHandshakeTimeoutMs = 10'000;

// The extra certificates come last, so that a verifier finds each endorsement before its self-signed twin.
std::string chain_with_newest(std::string chain, const std::string& authorities) {
  const std::vector<std::string_view> all = security::split_certificates(authorities);
  for (const std::string_view shown : std::span(all).last(std::min(all.size(), kAuthoritiesShown))) chain += shown;
  return chain;
}

// gRPC's C++ API can replace a certificate only by polling files. Its C API asks before each handshake.
class LiveCredentials final : public grpc::ServerCredentials {
 public:
  void replace(const std::string& authorities, const security::Credential& credential) {
    const std::scoped_lock lock(mutex_);
    authorities_ = authorities;
    credential_ = {chain_with_newest(credential.certificate, authorities), credential.key};
    for (Port& port : ports_) port.up_to_date = false;
  }

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {
    throw std::logic_error("a caller is known by its certificate, not by metadata");
  }

 private:
  struct Port {
    LiveCredentials* owner;
    bool up_to_date = false;
  };

  int AddPortToServer(const std::string& address, grpc_server* server) override {
    grpc_server_credentials* credentials =
        grpc_ssl_server_credentials_create_with_options(grpc_ssl_server_credentials_create_options_using_config_fetcher(
            GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY, fetch, &add_port()));
    const int number = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return number;
  }

  Port& add_port() {
    const std::scoped_lock lock(mutex_);
    return ports_.emplace_back(this);
  }

  static grpc_ssl_certificate_config_reload_status fetch(void* asker, grpc_ssl_server_certificate_config** config) {
    Port& port = *static_cast<Port*>(asker);
    LiveCredentials& self = *port.owner;
    const std::scoped_lock lock(self.mutex_);
    if (std::exchange(port.up_to_date, true)) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{self.credential_.key.c_str(), self.credential_.certificate.c_str()};
    *config = grpc_ssl_server_certificate_config_create(self.authorities_.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  std::mutex mutex_;
  std::string authorities_;
  security::Credential credential_;
  std::list<Port> ports_;
};

// Parsing a certificate costs more than the rest of a small call.
class KnownCallers {
 public:
  std::optional<security::CertificateFacts> find(std::string_view certificate) {
    std::unique_lock lock(mutex_);
    if (const auto known = facts_.find(certificate); known != facts_.end()) return known->second;
    lock.unlock();
    auto facts = security::inspect(certificate);
    lock.lock();
    if (facts_.size() >= kMaxRememberedCallers) facts_.clear();
    facts_.emplace(certificate, facts);
    return facts;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::optional<security::CertificateFacts>, std::less<>> facts_;
};

}  // namespace

void configure_server(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.SetMaxSendMessageSize(kMaxMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeTimeoutMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, static_cast<int>(kKeepAlive.count()));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, static_cast<int>(kClientPingTimeout.count()));
  // Pings that queued up while this process was paused arrive together, and would count against their sender.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
}

struct ServerIdentity::State {
  std::shared_ptr<LiveCredentials> credentials = std::make_shared<LiveCredentials>();
};

ServerIdentity::ServerIdentity(const std::string& authorities, const security::Credential& credential)
    : state_(std::make_unique<State>()) {
  replace(authorities, credential);
}

ServerIdentity::~ServerIdentity() = default;

void ServerIdentity::replace(const std::string& authorities, const security::Credential& credential) {
  state_->credentials->replace(authorities, credential);
}

std::shared_ptr<grpc::ServerCredentials> ServerIdentity::credentials() const { return state_->credentials; }

std::optional<security::CertificateFacts> caller_of(const grpc::AuthContext& context) {
  static KnownCallers callers;
  const std::vector<grpc::string_ref> shown = context.FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME);
  if (shown.empty()) return std::nullopt;
  return callers.find({shown.front().data(), shown.front().size()});
}

}  // namespace troupe::transport

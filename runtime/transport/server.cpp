#include "runtime/transport/server.hpp"

#include <grpcpp/security/auth_context.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include <algorithm>

#include "runtime/transport/limits.hpp"

namespace troupe::transport {

void configure_server(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.SetMaxSendMessageSize(kMaxMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             static_cast<int>(kKeepAlive.count() / 2));
}

std::shared_ptr<grpc::ServerCredentials> server_credentials(const std::string& authority,
                                                            const security::Credential& node) {
  grpc::SslServerCredentialsOptions options(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = authority;
  options.pem_key_cert_pairs.push_back({.private_key = node.key, .cert_chain = node.certificate});
  return grpc::SslServerCredentials(options);
}

bool is_admin(const grpc::AuthContext& context) {
  return std::ranges::any_of(context.FindPropertyValues(GRPC_PEER_URI_PROPERTY_NAME), [](const auto& uri) {
    return std::string_view(uri.data(), uri.size()) == security::kAdminUri;
  });
}

}  // namespace troupe::transport

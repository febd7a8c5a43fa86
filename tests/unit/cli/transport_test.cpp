#include <arpa/inet.h>
#include <doctest/doctest.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "cli/file.hpp"
#include "loopback_server.hpp"
#include "proto/admin.grpc.pb.h"
#include "runtime/transport/channel.hpp"

namespace troupe {
namespace {

// Answers with the caller's role, and with as much state as the address asks for.
class RoleService : public v1::Admin::Service {
  grpc::Status GetActor(grpc::ServerContext* context, const v1::GetActorRequest* request, v1::Actor* actor) override {
    actor->set_role(transport::is_admin(*context->auth_context()) ? "admin" : "other");
    actor->set_state_json(request->address());
    return grpc::Status::OK;
  }
};

std::string role_over(const std::shared_ptr<grpc::Channel>& channel, size_t payload_bytes = 0) {
  grpc::ClientContext context;
  v1::GetActorRequest request;
  request.set_address(std::string(payload_bytes, 'x'));
  v1::Actor actor;
  return v1::Admin::Stub(channel).GetActor(&context, request, &actor).ok() ? actor.role() : "refused";
}

std::string role_of(const security::Profile& profile) { return role_over(transport::connect(profile)); }

bool shakes_hands(const LoopbackServer& server, int version) {
  const security::Credential admin = server.admin().credential;
  const std::string pem = admin.certificate + admin.key;
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free);
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(text.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);

  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX_set_max_proto_version(context.get(), version);
  REQUIRE(SSL_CTX_use_cert_and_key(context.get(), certificate.get(), key.get(), nullptr, 1) == 1);
  const std::unique_ptr<BIO, decltype(&BIO_free_all)> connection(BIO_new_ssl_connect(context.get()), BIO_free_all);
  BIO_set_conn_hostname(connection.get(), server.address().c_str());
  return BIO_do_handshake(connection.get()) == 1;
}

TEST_CASE("an admin is known as one, at an address that the node's certificate does not name") {
  transport::warm_up();
  RoleService service;
  const LoopbackServer server(service);
  CHECK(role_of(server.admin()) == "admin");
}

TEST_CASE("a node is let in but is no admin, whatever it is called") {
  RoleService service;
  const LoopbackServer server(service);
  security::Profile profile = server.admin();
  profile.credential = security::issue_node(server.authority(), "x,URI:troupe:admin", "troupe:admin");
  CHECK(role_of(profile) == "other");
}

TEST_CASE("a certificate from another authority is refused") {
  RoleService service;
  const LoopbackServer server(service);
  security::Profile profile = server.admin();
  profile.credential = security::issue_admin(security::create_authority("test"));
  CHECK(role_of(profile) == "refused");
}

TEST_CASE("a client without a certificate is refused") {
  RoleService service;
  const LoopbackServer server(service);
  security::Profile profile = server.admin();
  profile.credential = {};
  CHECK(role_of(profile) == "refused");
}

TEST_CASE("a client refuses the server of another authority") {
  RoleService service;
  const LoopbackServer server(service);
  security::Profile profile = server.admin();
  profile.authority = security::create_authority("other").certificate;
  CHECK(role_of(profile) == "refused");
}

TEST_CASE("the server speaks TLS 1.3 and nothing older") {
  RoleService service;
  const LoopbackServer server(service);
  CHECK(shakes_hands(server, TLS1_3_VERSION));
  CHECK_FALSE(shakes_hands(server, TLS1_2_VERSION));
}

TEST_CASE("a profile goes on to its next address, which may be a name") {
  const cli::Descriptor deaf(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  REQUIRE(bind(deaf.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(getsockname(deaf.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);

  RoleService service;
  const LoopbackServer server(service);
  security::Profile profile = server.admin();
  profile.addresses = {"127.0.0.1:" + std::to_string(ntohs(address.sin_port)),
                       "localhost:" + std::to_string(server.port())};
  CHECK(role_of(profile) == "admin");
}

TEST_CASE("a message of 40 MiB passes both ways") {
  RoleService service;
  const LoopbackServer server(service);
  CHECK(role_over(transport::connect(server.admin()), 40 << 20) == "admin");
}

TEST_CASE("a second server cannot share the port") {
  RoleService service;
  const LoopbackServer server(service);
  RoleService second;
  grpc::ServerBuilder builder;
  transport::configure_server(builder);
  builder.AddListeningPort(server.address(),
                           transport::server_credentials(server.authority().certificate, server.node()));
  builder.RegisterService(&second);
  CHECK_FALSE(builder.BuildAndStart());
}

TEST_CASE("a profile survives its file, and a damaged one is refused") {
  const security::Credential authority = security::create_authority("test");
  security::Profile profile{{"a:1", "[::1]:2"}, authority.certificate, security::issue_admin(authority)};
  const std::string text = security::encode(profile);
  const auto decoded = security::decode(text);
  REQUIRE(decoded);
  CHECK(decoded->addresses == profile.addresses);
  CHECK(decoded->authority == profile.authority);
  CHECK(decoded->credential.certificate == profile.credential.certificate);
  CHECK(decoded->credential.key == profile.credential.key);

  CHECK_FALSE(security::decode(text.substr(0, text.size() / 2)));
  CHECK_FALSE(security::decode("[]"));
  profile.authority.clear();
  CHECK_FALSE(security::decode(security::encode(profile)));
}

TEST_CASE("a damaged authority issues nothing") {
  CHECK_THROWS_AS(security::issue_admin({"garbage", "garbage"}), std::runtime_error);
}

TEST_CASE("random text has two digits a byte and does not repeat") {
  const std::string text = security::random_hex(64);
  CHECK(text.size() == 128);
  CHECK(text.find_first_not_of("0123456789abcdef") == std::string::npos);
  CHECK(text.substr(0, 64) != text.substr(64));
}

}  // namespace
}  // namespace troupe

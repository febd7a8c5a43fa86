// Real gRPC servers and clients on loopback.
#include <arpa/inet.h>
#include <doctest/doctest.h>
#include <grpcpp/grpcpp.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <thread>

#include "generations.hpp"
#include "runtime/security/openssl.hpp"
#include "runtime/transport/channel.hpp"
#include "runtime/transport/pinning.hpp"
#include "runtime/transport/server.hpp"
#include "tests/unit/security/echo.grpc.pb.h"

namespace troupe::security {
namespace {

using namespace std::chrono_literals;
using transport::connect;

class EchoService : public echo::Echo::Service {
  grpc::Status Once(grpc::ServerContext* context, const echo::Note* request, echo::Note* answer) override {
    const auto caller = transport::caller_of(*context->auth_context());
    answer->set_payload(request->payload());
    answer->set_caller(caller ? caller->subject.name : "nobody");
    answer->set_peer(context->peer());
    return grpc::Status::OK;
  }

  grpc::Status Each(grpc::ServerContext* /*context*/,
                    grpc::ServerReaderWriter<echo::Note, echo::Note>* notes) override {
    for (echo::Note note; notes->Read(&note);) notes->Write(note);
    return grpc::Status::OK;
  }
};

// A server that trusts all of its generations, and has its certificate from the last.
struct Served {
  explicit Served(size_t count = 1) : all(generations(count)), server(listen("127.0.0.1:0", service)) {}
  // Without a deadline the server would wait for idle clients to acknowledge.
  ~Served() { server->Shutdown(std::chrono::system_clock::now()); }

  std::unique_ptr<grpc::Server> listen(const std::string& where, EchoService& answering) {
    grpc::ServerBuilder builder;
    transport::configure_server(builder);
    builder.AddListeningPort(where, identity.credentials(), &port);
    builder.RegisterService(&answering);
    return builder.BuildAndStart();
  }

  std::string address() const { return "127.0.0.1:" + std::to_string(port); }
  Profile client(const Authority& authority) const {
    return {{address()}, authority.certificate, issue(authority, {Kind::worker, "client"})};
  }
  Profile client() const { return client(all.back()); }
  auto pin(const Authority& authority) const {
    return transport::fetch_authority(address(), authority_fingerprint(authority.certificate));
  }

  std::vector<Authority> all;
  transport::ServerIdentity identity{certificates_of(all), issue(all.back(), {Kind::coordinator, "server", "0.0.0.0"})};
  EchoService service;
  int port = 0;
  std::unique_ptr<grpc::Server> server;
};

// A port that refuses connections or, once it listens, takes them and says nothing.
struct BarePort {
  BarePort() {
    sockaddr_in bound{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof bound;
    REQUIRE(bind(descriptor, reinterpret_cast<sockaddr*>(&bound), size) == 0);
    REQUIRE(getsockname(descriptor, reinterpret_cast<sockaddr*>(&bound), &size) == 0);
    address = "127.0.0.1:" + std::to_string(ntohs(bound.sin_port));
  }
  ~BarePort() { close(descriptor); }

  int descriptor = socket(AF_INET, SOCK_STREAM, 0);
  std::string address;
};

echo::Note echo_over(const std::shared_ptr<grpc::Channel>& channel, size_t payload_bytes = 0) {
  grpc::ClientContext context;
  echo::Note request;
  request.set_payload(std::string(payload_bytes, 'x'));
  echo::Note answer;
  if (!echo::Echo::Stub(channel).Once(&context, request, &answer).ok()) answer.set_caller("refused");
  return answer;
}

std::string known_as(const Profile& profile) { return echo_over(connect(profile)).caller(); }

bool shakes_hands(const Served& served, int version) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX_set_max_proto_version(context.get(), version);
  const openssl::ErrorScope errors;
  const auto connection = openssl::own(BIO_new_ssl_connect(context.get()));
  BIO_set_conn_hostname(connection.get(), served.address().c_str());
  const bool shaken = BIO_do_handshake(connection.get()) == 1;
  SSL* tls = nullptr;
  BIO_get_ssl(connection.get(), &tls);
  // A farewell to a server that has hung up would raise SIGPIPE.
  SSL_set_quiet_shutdown(tls, 1);
  return shaken;
}

TEST_CASE_FIXTURE(Served, "a caller is known, at an address that the server's certificate does not name") {
  transport::warm_up();
  const auto channel = connect(client());
  CHECK(echo_over(channel).caller() == "client");
  CHECK(echo_over(channel).caller() == "client");
}

TEST_CASE_FIXTURE(Served, "a client without a certificate is let in as nobody") {
  CHECK(known_as({{address()}, all[0].certificate, {}}) == "nobody");
}

TEST_CASE_FIXTURE(Served, "a certificate that is foreign or has expired is refused") {
  CHECK(known_as({{address()}, all[0].certificate, issue(generations(1)[0], {Kind::admin})}) == "refused");
  CHECK(known_as({{address()}, all[0].certificate, issue(all[0], {Kind::admin}, -1h)}) == "refused");
}

TEST_CASE_FIXTURE(Served, "a client refuses the server of another authority") {
  Profile profile = client();
  profile.authority = generations(1)[0].certificate;
  CHECK(known_as(profile) == "refused");
}

TEST_CASE_FIXTURE(Served, "only a coordinator's certificate can serve") {
  for (const Kind kind : {Kind::worker, Kind::admin}) {
    identity.replace(all[0].certificate, issue(all[0], {kind, "server", std::string(kCoordinatorName)}));
    CHECK(known_as(client()) == "refused");
  }
}

TEST_CASE_FIXTURE(Served, "the server speaks TLS 1.3 and nothing older, after a replacement too") {
  for (int round = 0; round < 2; ++round) {
    CHECK(shakes_hands(*this, TLS1_3_VERSION));
    CHECK_FALSE(shakes_hands(*this, TLS1_2_VERSION));
    identity.replace(all[0].certificate, issue(all[0], {Kind::coordinator}));
  }
}

TEST_CASE("trust in a generation reaches later ones, and no earlier one") {
  Served served(4);
  for (const Authority& trusted : served.all) CHECK(known_as(served.client(trusted)) == "client");

  served.identity.replace(certificates_of(served.all), issue(served.all[2], {Kind::coordinator}));
  CHECK(known_as(served.client(served.all[3])) == "refused");

  served.identity.replace(served.all[0].certificate, issue(served.all[0], {Kind::coordinator}));
  CHECK(known_as({{served.address()}, served.all[0].certificate, served.client().credential}) == "client");
}

TEST_CASE("trust reaches as far as the endorsements that are kept") {
  const Served served(kMaxEndorsements + 2);
  const Credential newest = served.client().credential;
  CHECK(known_as({{served.address()}, served.all[1].certificate, newest}) == "client");
  CHECK(known_as({{served.address()}, served.all[0].certificate, newest}) == "refused");
  CHECK(served.pin(served.all.back()).value() == served.all.back().certificate);
}

TEST_CASE_FIXTURE(Served, "a replacement holds for new connections and spares an open stream") {
  const Profile former = client();
  grpc::ClientContext context;
  const auto stream = echo::Echo::Stub(connect(former)).Each(&context);
  echo::Note note;
  REQUIRE((stream->Write(note) && stream->Read(&note)));

  const Authority other = create_authority("other");
  identity.replace(other.certificate, issue(other, {Kind::coordinator}));
  CHECK(known_as(client(other)) == "client");
  CHECK(known_as(former) == "refused");
  CHECK((stream->Write(note) && stream->Read(&note)));
  stream->WritesDone();
  CHECK(stream->Finish().ok());
}

TEST_CASE_FIXTURE(Served, "each channel has a connection of its own") {
  const Profile profile = client();
  const auto first = connect(profile);
  const auto second = connect(profile);
  CHECK(echo_over(first).peer() == echo_over(first).peer());
  CHECK(echo_over(first).peer() != echo_over(second).peer());
}

TEST_CASE_FIXTURE(Served, "a profile goes on past a closed and a silent address, to one that may be a name") {
  const BarePort closed;
  const BarePort silent;
  REQUIRE(::listen(silent.descriptor, 1) == 0);
  Profile profile = client();
  profile.addresses = {closed.address, silent.address, "localhost:" + std::to_string(port)};
  CHECK(known_as(profile) == "client");
}

TEST_CASE_FIXTURE(Served, "a message of 40 MiB passes both ways") {
  CHECK(echo_over(connect(client()), 40 << 20).payload().size() == 40 << 20);
}

TEST_CASE_FIXTURE(Served, "a second server cannot share the port") {
  EchoService second;
  CHECK_FALSE(listen(address(), second));
}

TEST_CASE("each recent generation can be pinned") {
  const Served served(4);
  for (const Authority& pinned : served.all) CHECK(served.pin(pinned).value() == pinned.certificate);
}

TEST_CASE_FIXTURE(Served, "pinning names the authority of another cluster") {
  const transport::PinFailure failure = pin(create_authority("other")).error();
  CHECK(failure.foreign);
  CHECK(failure.message.contains("Troupe 0123456789abcdef"));
}

TEST_CASE("pinning says why a server was not reached") {
  const BarePort port;
  const auto reason = [](const std::string& address) {
    const transport::PinFailure failure = transport::fetch_authority(address, "00").error();
    CHECK_FALSE(failure.foreign);
    return failure.message;
  };
  CHECK(reason(port.address).contains("refused"));
  CHECK(reason("").contains("HOST:PORT"));

  REQUIRE(listen(port.descriptor, 1) == 0);
  const std::jthread rude([&] { close(accept(port.descriptor, nullptr, nullptr)); });
  CHECK(reason(port.address).contains("handshake failed"));
  CHECK(reason(port.address).contains("does not answer"));
}

}  // namespace
}  // namespace troupe::security

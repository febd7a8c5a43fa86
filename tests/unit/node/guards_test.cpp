// What a real coordinator on loopback does with nodes that ask for more than is theirs.
#include <doctest/doctest.h>
#include <spdlog/spdlog.h>

#include <future>
#include <thread>

#include "actors/cluster/founding.hpp"
#include "actors/node/enrolment.hpp"
#include "actors/vault/keyring.hpp"
#include "cli/node/assembly.hpp"
#include "cli/node/origins.hpp"
#include "proto/link.pb.h"
#include "runtime/security/keys.hpp"
#include "storage/temporary_directory.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;
using actors::Remote;
using entity::make_body;
using Code = entity::Refusal::Code;

class LoneCoordinator {
 public:
  LoneCoordinator() {
    spdlog::set_level(spdlog::level::off);
    establish_identity(membership_, directory_.path(), "one", true);
    found(membership_, directory_.path());
    auto store = open_cluster_store(membership_, directory_.path());
    keys = actors::open_keyring(actors::keyring_in(*store), membership_.identity().envelope_key()).value();
    node_.emplace(membership_, Assembly::Settings{.directory = directory_.path(),
                                                  .lifetime = storage::Lifetime::durable,
                                                  .cluster_store = std::move(store),
                                                  .endpoint = Endpoint{"127.0.0.1", 0, "127.0.0.1"},
                                                  .doubt = [](const std::string&) {},
                                                  .failed = [](const std::string& error) { FAIL_CHECK(error); }});
    node_->start({});
    while (!node_->coordinator()->is_ready()) std::this_thread::sleep_for(1ms);
  }

  entity::Reply as_admin(const entity::Body& request) {
    v1::Identity admin;
    admin.set_rank(v1::Identity::ADMIN);
    return actors::await_reply([&](entity::Respond respond) { node_->coordinator()->front().call(request, admin, std::move(respond)); });
  }

  security::Credential join_worker(const std::string& name) {
    v1::CreateTokenRequest request;
    request.set_role(v1::ROLE_WORKER);
    const std::string token = entity::reply_as<v1::Token>(as_admin(make_body(request))).value().text();
    const storage::TemporaryDirectory directory("troupe-test-");
    actors::Membership worker(directory.path());
    establish_identity(worker, directory.path(), name, false);
    actors::Enrolment enrolment({worker, security::decode_token(token).value(), "", true, [] { return std::vector<std::string>(); }});
    REQUIRE(enrolment.join());
    return worker.credential();
  }

  Remote dial(const security::Credential& credential) {
    return Remote({{node_->coordinator()->report().addresses().api()}, membership_.view()->authority(), credential});
  }

  v1::Keys keys;

 private:
  storage::TemporaryDirectory directory_{"troupe-test-"};
  actors::Membership membership_{directory_.path()};
  std::optional<Assembly> node_;
};

template <class T>
bool refuses(const std::expected<T, entity::Refusal>& reply, Code code, std::string_view reason) {
  const bool as_expected = !reply && reply.error().code == code && reply.error().message.contains(reason);
  if (!as_expected) MESSAGE((reply ? std::string("it was not refused") : reply.error().message));
  return as_expected;
}

v1::PutBlob log_of(const std::string& node) {
  v1::PutBlob put;
  put.set_name("7@" + node);
  put.set_data("text");
  return put;
}

v1::Heartbeat heartbeat_of_protocol(uint32_t protocol) {
  v1::Heartbeat beat;
  beat.set_protocol(protocol);
  return beat;
}

// A line, and why it was closed.
struct Watched {
  explicit Watched(Remote& remote)
      : line(remote.open_line({[this](const entity::Body&) { std::call_once(once, [this] { answered.set_value(); }); },
                               [this](const entity::Refusal& why) { closed.set_value(std::unexpected(why)); }})) {}

  entity::Reply end_after(entity::Body message) {
    line->send(std::move(message));
    return closed.get_future().get();
  }

  std::once_flag once;
  std::promise<void> answered;
  std::promise<entity::Reply> closed;
  std::shared_ptr<actors::Line> line;
};

TEST_CASE("a worker calls no admin method and no coordinator's, and speaks in no other's name") {
  LoneCoordinator coordinator;
  Remote worker = coordinator.dial(coordinator.join_worker("w"));
  CHECK(worker.call(log_of("w"), 30s));
  CHECK(refuses(worker.call(log_of("other"), 30s), Code::denied, "its own attempts"));
  CHECK(refuses(worker.call(v1::ListRunsRequest(), 30s), Code::denied, "an admin's certificate"));
  CHECK(refuses(worker.call(v1::FindLog(), 30s), Code::denied, "a coordinator's certificate"));
  CHECK(refuses(worker.call(v1::FetchSecrets(), 30s), Code::refused, "no such attempt"));
  CHECK(refuses(worker.call(v1::AmendCluster(), 30s), Code::invalid, "is not a request"));

  v1::Identity admin;
  admin.set_rank(v1::Identity::ADMIN);
  const entity::Reply forwarded =
      actors::await_reply([&](entity::Respond respond) { worker.forward(v1::ListRunsRequest(), admin, std::move(respond)); });
  CHECK(refuses(forwarded, Code::denied, "a coordinator's certificate"));

  const auto read = [](const storage::ByteSource& source) { return std::ignore = source(), std::expected<void, std::string>(); };
  v1::GetBlob log;
  log.set_name("7@other");
  CHECK(refuses(worker.download(log, read), Code::denied, "a coordinator's certificate"));
  CHECK(refuses(worker.download(v1::GetCheckpoint(), read), Code::denied, "a coordinator's certificate"));
  log.set_name("../identity");
  CHECK(refuses(worker.download(log, read), Code::invalid, "not the name of a blob"));
}

TEST_CASE("a certificate that the authority's own key signed is worth nothing unless the cluster has it on record") {
  LoneCoordinator coordinator;
  const security::Credential real = coordinator.join_worker("w");
  const auto forged = [&](security::Subject::Kind kind, const std::string& name, const std::string& key) {
    const security::Authority authority = actors::authority_of(coordinator.keys.authority());
    return coordinator.dial({security::certify(authority, {kind, name}, security::public_key_of(key), 1h), key})
        .call(log_of(name), 30s);
  };
  using Kind = security::Subject::Kind;
  CHECK(refuses(forged(Kind::coordinator, "w", real.key), Code::denied, "has another role"));
  CHECK(refuses(forged(Kind::worker, "w", security::generate_key()), Code::denied, "not the live credential"));
  CHECK(refuses(forged(Kind::worker, "stranger", real.key), Code::denied, "there is no node"));
  CHECK(refuses(forged(Kind::admin, "", real.key), Code::denied, "this profile was revoked"));
}

TEST_CASE("a caller without a certificate can only enrol, and is slowed down when it keeps failing") {
  LoneCoordinator coordinator;
  Remote worker = coordinator.dial(coordinator.join_worker("w"));
  Remote stranger = coordinator.dial({});
  CHECK(refuses(stranger.call(log_of("w"), 30s), Code::denied, "a node's certificate"));
  CHECK(refuses(Watched(stranger).end_after(make_body(heartbeat_of_protocol(1))), Code::denied, "a node's certificate"));

  entity::Reply reply = stranger.call(v1::Enrol(), 30s);
  CHECK(refuses(reply, Code::invalid, "malformed"));
  for (int i = 0; i < 1000 && reply.error().code == Code::invalid; ++i) reply = stranger.call(v1::Enrol(), 30s);
  CHECK(refuses(reply, Code::busy, "too many attempts"));
  CHECK(worker.call(log_of("w"), 30s));
}

TEST_CASE("a line that carries what it must not is closed with the reason, and the node can open another") {
  LoneCoordinator coordinator;
  Remote worker = coordinator.dial(coordinator.join_worker("w"));
  CHECK(refuses(Watched(worker).end_after(make_body(v1::AttemptEnded())), Code::invalid, "does not carry"));
  CHECK(refuses(Watched(worker).end_after(make_body(heartbeat_of_protocol(actors::kProtocol + 2))), Code::refused,
                "one release at a time"));
  v1::Heartbeat huge = heartbeat_of_protocol(actors::kProtocol);
  huge.set_version(std::string(1 << 20, 'x'));
  CHECK(refuses(Watched(worker).end_after(make_body(huge)), Code::refused, "past the limit"));

  Watched newer(worker);
  newer.line->send(make_body(heartbeat_of_protocol(actors::kProtocol + 1)));
  newer.answered.get_future().get();
  v1::RemovePeerRequest revoke;
  revoke.set_name("w");
  revoke.set_mode(v1::RemovePeerRequest::REVOKE);
  REQUIRE(coordinator.as_admin(make_body(revoke)));
  CHECK_FALSE(newer.closed.get_future().get());
  CHECK(refuses(worker.call(log_of("w"), 30s), Code::denied, "was revoked"));
}

}  // namespace
}  // namespace troupe::cli

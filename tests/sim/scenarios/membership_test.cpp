// Tokens, credentials, and forgetting a peer.
#include <doctest/doctest.h>

#include "actors/cluster/cluster.hpp"
#include "proto/node.pb.h"
#include "runtime/security/keys.hpp"
#include "tests/sim/aftermath.hpp"
#include "workflows.hpp"

namespace troupe::sim {
namespace {

using actors::tokens_address;
using security::fingerprint;
using Removal = v1::RemovePeerRequest;
using Removed = v1::RemovePeerResponse;

v1::ClaimToken claim_of(const std::string& token, const std::string& name, const std::string& instance) {
  v1::ClaimToken claim;
  claim.mutable_admission()->set_token(fingerprint(token));
  claim.mutable_admission()->set_name(name);
  claim.mutable_admission()->set_instance_key(instance);
  claim.mutable_admission()->set_role(v1::ROLE_COORDINATOR);
  return claim;
}

// A cluster that the node `n` is about to join. Each method returns why it was refused, or nothing.
struct Joining : Simulation {
  Joining() { create("token"); }

  v1::Token create(const std::string& token) {
    v1::StoreToken store;
    store.set_fingerprint(fingerprint(token));
    store.mutable_request()->set_role(v1::ROLE_WORKER);
    return ask<v1::Token>(tokens_address(), store);
  }

  std::string claim(const std::string& token, const std::string& instance = "instance", const std::string& name = "n") {
    const auto answer = entity::reply_as<v1::Enrolled>(call(tokens_address(), claim_of(token, name, instance)));
    return !answer ? answer.error().message : answer->name_taken() ? "the name is taken" : "";
  }

  std::string issue(const std::string& key, const std::string& signer, const std::string& token = "") {
    v1::IssueKey request;
    request.set_key(fingerprint(key));
    request.set_signer(signer);
    if (!token.empty()) request.set_token(fingerprint(token));
    const entity::Reply reply = call(actors::credential_address("n"), request);
    return reply ? "" : reply.error().message;
  }

  void enrol() {
    REQUIRE(claim("token") == "");
    REQUIRE(issue("first", "instance", "token") == "");
  }

  void use(const std::string& key) {
    v1::KeyUsed used;
    used.set_key(fingerprint(key));
    ask<v1::Done>(actors::credential_address("n"), used);
  }

  v1::CredentialState credential() { return state<v1::CredentialState>(actors::credential_address("n")); }
};

constexpr std::string_view kNotLive = "this is not the live credential of the node n";

TEST_CASE("a token's role comes from its record, not from the claim") {
  Joining cluster;
  cluster.enrol();
  CHECK(cluster.credential().role() == v1::ROLE_WORKER);
  CHECK(cluster.state<v1::ClusterState>(actors::cluster_address()).members_size() == 1);
}

TEST_CASE("a token that is unknown, revoked, expired or from before a restore is refused with that reason") {
  Joining cluster;
  CHECK(cluster.claim("other") == "the cluster does not know this token");

  v1::RevokeTokenRequest revoke;
  revoke.set_id(cluster.create("revoked").id());
  cluster.ask<v1::Token>(tokens_address(), revoke);
  CHECK(cluster.claim("revoked") == "this token was revoked");

  cluster.run_for(59min);
  cluster.create("voided");
  CHECK(cluster.claim("token") == "");
  cluster.run_for(2min);
  CHECK(cluster.claim("token").starts_with("this token expired at 2030-01-01 01:00"));

  cluster.reincarnate("c1", cluster.leader().store);
  CHECK(cluster.claim("voided", "another", "m") == "this token was voided when the cluster was restored");
  CHECK(cluster.ask<v1::ListTokensResponse>(tokens_address(), v1::ListTokensRequest()).tokens().empty());
}

TEST_CASE("only the instance that claimed a token may use it again, to replace a lost credential") {
  Joining cluster;
  cluster.enrol();
  CHECK(cluster.claim("token", "thief") == "this token was used by the node n");
  CHECK(cluster.claim("token", "instance", "m") == "this token was used by the node n");
  CHECK(cluster.issue("stolen", "thief", "token") == kNotLive);
  CHECK(cluster.issue("second", "instance") == kNotLive);

  CHECK(cluster.claim("token") == "");
  CHECK(cluster.issue("second", "instance", "token") == "");
  cluster.use("second");
  CHECK(cluster.credential().live_key() == fingerprint("second"));
}

TEST_CASE("revoking a node ends its credential and its token, and only a new token lets it back") {
  Joining cluster;
  cluster.enrol();
  cluster.remove("n", Removal::REVOKE);
  CHECK(cluster.issue("second", "first") == "the node n was revoked");
  CHECK(cluster.issue("second", "instance", "token") == "the node n was revoked");

  cluster.create("new");
  CHECK(cluster.claim("new") == "");
  CHECK(cluster.issue("second", "first") == kNotLive);
  CHECK(cluster.issue("second", "instance", "token") == kNotLive);
  CHECK(cluster.issue("second", "instance", "new") == "");
}

TEST_CASE("a former credential stays valid until the new one is first used") {
  Joining cluster;
  cluster.enrol();
  CHECK(cluster.issue("never received", "first") == "");
  CHECK(cluster.issue("second", "first") == "");
  cluster.use("never received");
  CHECK(cluster.credential().live_key() == fingerprint("first"));

  cluster.use("second");
  CHECK(cluster.issue("third", "first") == kNotLive);
  CHECK(cluster.issue("third", "second") == "");
}

TEST_CASE("after a restore a node's instance key vouches for it, once") {
  Joining cluster;
  cluster.enrol();
  cluster.reincarnate("c1", cluster.leader().store);
  CHECK(cluster.issue("second", "thief") == kNotLive);
  CHECK(cluster.issue("second", "instance") == "");
  cluster.use("second");
  CHECK(cluster.issue("third", "instance") == kNotLive);
}

TEST_CASE("another machine gets a node's name only once that node's grace has run out") {
  Joining cluster;
  CHECK(cluster.claim("token", "another", "w1") == "the name is taken");
  cluster.worker().crash();
  cluster.run_for(119s);
  CHECK(cluster.claim("token", "another", "w1") == "the name is taken");
  cluster.run_for(2s);
  CHECK(cluster.claim("token", "another", "w1") == "");
}

TEST_CASE("of two machines that claim one name at the same moment, one gets it") {
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    Joining cluster;
    cluster.world.random.seed(seed);
    cluster.create("other");
    int admitted = 0;
    for (const char* token : {"token", "other"}) {
      cluster.tell(tokens_address(), claim_of(token, "n", token), [&](const entity::Reply& reply) {
        admitted += entity::reply_as<v1::Enrolled>(reply).value().name_taken() ? 0 : 1;
      });
    }
    cluster.run_for(1s);
    CHECK(admitted == 1);
  }
}

TEST_CASE("a peer is forgotten only when it has no link and was not heard from within the grace") {
  Simulation cluster;
  CHECK(cluster.remove("w1").outcome() == Removed::CONNECTED);
  cluster.worker().crash();
  cluster.run_for(119s);
  CHECK(cluster.remove("w1").outcome() == Removed::RECENT);
  CHECK(cluster.leader().admits("w1"));

  cluster.run_for(2s);
  CHECK(cluster.remove("w1").outcome() == Removed::FORGOTTEN);
  CHECK(cluster.remove("w1").outcome() == Removed::NOT_FOUND);
  CHECK(cluster.call(actors::peer_address("nobody"), Removal()).error().code == entity::Refusal::Code::not_found);
  CHECK_FALSE(cluster.leader().admits("w1"));
  CHECK(cluster.state<v1::SchedulerState>(actors::scheduler_address()).peers().empty());
}

TEST_CASE("a live peer retires only when it is drained and runs nothing") {
  Simulation cluster;
  const std::string run = cluster.submit(one_job("sleep 10"));
  cluster.run_for(1s);
  cluster.drain("w1");
  CHECK(cluster.remove("w1", Removal::RETIRE).outcome() == Removed::CONNECTED);
  cluster.wait(run);
  CHECK(cluster.remove("w1", Removal::RETIRE).outcome() == Removed::FORGOTTEN);
}

TEST_CASE("revoking a peer loses its attempts at once, and it kills them if it joins again") {
  Simulation cluster;
  const std::string run = cluster.submit(one_job("sleep 9000"));
  cluster.run_for(1s);
  CHECK(cluster.remove("w1", Removal::REVOKE).outcome() == Removed::FORGOTTEN);
  cluster.run_for(1s);
  CHECK(cluster.job(run).reason() == "its node w1 was removed from the cluster");

  cluster.gather();
  CHECK(cluster.wait(cluster.submit(one_job("ok"))).run().status() == v1::STATUS_SUCCESS);
  check_nothing_is_left(cluster);
}

TEST_CASE("a coordinator is forgotten only once it has left the quorum, and the last one never") {
  Simulation cluster({.coordinators = 2});
  cluster.run_for(121s);
  CHECK(cluster.remove("c2").outcome() == Removed::FORGOTTEN);
  const auto outcome = [&] { return cluster.ask<Removed>(actors::peer_address("c2"), v1::AwaitRemoval()).outcome(); };
  CHECK(outcome() == Removed::ERROR);
  CHECK_FALSE(cluster.leader().admits("c2"));
  CHECK(cluster.remove("c1", Removal::REVOKE).detail() == "c1 is the last coordinator");

  const auto members = cluster.state<v1::ClusterState>(actors::cluster_address());
  CHECK(actors::find_member(members.members(), "c2")->leaving());
  v1::AmendCluster unseat;
  unseat.set_version(members.version());
  unseat.set_removed("c2");
  cluster.ask<v1::Done>(actors::cluster_address(), unseat);
  CHECK(outcome() == Removed::FORGOTTEN);
}

}  // namespace
}  // namespace troupe::sim

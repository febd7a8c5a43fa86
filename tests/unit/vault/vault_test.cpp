#include <spdlog/spdlog.h>

#include <set>

#include "runtime/security/keys.hpp"
#include "vault_bench.hpp"

namespace troupe::actors {
namespace {

using namespace std::chrono_literals;
using Code = entity::Refusal::Code;

TEST_CASE_FIXTURE(VaultBench, "a name, a scope and a value keep to their rules") {
  const v1::Keys opened = keys();
  for (const std::string name : {"", "1A", "A-B", "A B", "github_token", "É"}) {
    CHECK_FALSE(seal_secret(opened, "", name, "v"));
  }
  for (const std::string scope : {"/", "a/", "/a", "a//b", "a b", "1/2/3/4/5/6/7/8/9"}) {
    CHECK_FALSE(seal_secret(opened, scope, "A", "v"));
  }
  CHECK_FALSE(seal_secret(opened, "", std::string(256, 'A'), "v"));
  CHECK_FALSE(seal_secret(opened, std::string(101, 'a'), "A", "v"));
  CHECK_FALSE(seal_secret(opened, "", "A", ""));
  CHECK_FALSE(seal_secret(opened, "", "A", std::string(65537, 'v')));
  CHECK(set("_a1", std::string(65536, 'v'), "1/2/3/4/5/6/7/A.b_-"));
  CHECK(seal_secret(opened, "Prod/Web", "a", "v")->scope() == "Prod/Web");

  v1::SealedSecret empty = seal_secret(opened, "", "A", "v").value();
  empty.clear_sealed();
  CHECK(ask(empty).error().code == Code::invalid);
}

TEST_CASE_FIXTURE(VaultBench, "a sealed value does not open under another name or scope") {
  const v1::SealedSecret secret = seal_secret(keys(), "a", "B", "value").value();
  CHECK(unseal_secret(keys(), secret).value() == "value");
  v1::SealedSecret moved = secret;
  moved.set_name("C");
  CHECK_FALSE(unseal_secret(keys(), moved));
  moved = secret;
  moved.set_scope("");
  CHECK_FALSE(unseal_secret(keys(), moved));
}

TEST_CASE_FIXTURE(VaultBench, "a job gets its repository's secrets over the cluster's, and no others") {
  REQUIRE(set("both", "cluster"));
  REQUIRE(set("wide", "cluster"));
  REQUIRE(set("Both", "own", "repo/Acme/App"));
  for (const char* scope : {"repo/acme/app2", "repo/acme/app/prod", "repo/acme", "prod"}) REQUIRE(set("x", "v", scope));

  CHECK((values("ACME/app") == Values{{"BOTH", "own"}, {"WIDE", "cluster"}}));
  CHECK((values("acme/app", {"BOTH", "X"}) == Values{{"BOTH", "own"}}));
  CHECK((values("") == Values{{"BOTH", "cluster"}, {"WIDE", "cluster"}}));
  CHECK(erase("both", "repo/acme/APP"));
  CHECK(erase("both", "repo/acme/app").error().code == Code::not_found);
  CHECK((values("acme/app", {"BOTH"}) == Values{{"BOTH", "cluster"}}));
}

TEST_CASE_FIXTURE(VaultBench, "a job's secrets are refused past 1 MiB, and still rotate") {
  for (int i = 0; i < 70; ++i) REQUIRE(set("S" + std::to_string(i), std::string(65536, 'v')));
  CHECK(ask(finding("")).error().message.contains("1 MiB"));
  const v1::KeyChange rotation = change(rotating());
  work_for();
  CHECK(ask(rotation));
  CHECK(values("", {"S1", "S69"}).size() == 2);
}

TEST_CASE_FIXTURE(VaultBench, "secrets are listed in pages") {
  for (int i = 0; i < 130; ++i) REQUIRE(set("S" + std::to_string(i), "v", i % 2 == 0 ? "" : "a"));
  std::set<std::string> names;
  v1::ListSecretsRequest request;
  for (const int size : {100, 30}) {
    const auto page = answer_to<v1::ListSecretsResponse>(request);
    CHECK(page.secrets_size() == size);
    CHECK(page.secrets(0).updated_unix_ms() > 0);
    for (const auto& secret : page.secrets()) names.insert(secret.name());
    request.set_page_token(page.next_page_token());
  }
  CHECK(request.page_token().empty());
  CHECK(names.size() == 130);
}

TEST_CASE_FIXTURE(VaultBench, "founding again changes nothing") {
  v1::FoundVault again;
  *again.mutable_keyring() = create_keyring("other", Holder{"other"}.named());
  CHECK(ask(again));
  CHECK(opens_for(leader));
}

TEST_CASE_FIXTURE(VaultBench,
                  "a rotation keeps what is set and deleted meanwhile, and is done once the old key is gone") {
  Values expected = fill();
  const v1::SealedSecret late = seal_secret(keys(), "", "LATE", "v").value();
  const v1::KeyChange rotation = change(rotating());
  const auto waiting = send(rotation, 1h);
  step();
  CHECK(ask(late).error().code == Code::busy);

  const auto hand_in_first_page = perform();
  REQUIRE(set("S10", expected["S10"] = "newer"));
  REQUIRE(erase("S11"));
  expected.erase("S11");
  hand_in_first_page();
  CHECK(ask(rotation).error().code == Code::busy);
  CHECK_FALSE(waiting->has_value());

  work_for();
  CHECK(dynamic_cast<const v1::RotateKeysResponse&>(*waiting->value().value()).vault_key() == 2);
  CHECK(keys().vault_keys_size() == 1);
  CHECK(keyring().authorities_size() == 1);
  CHECK((values() == expected));
}

TEST_CASE_FIXTURE(VaultBench, "requests that come during a change are merged into the next, in their order") {
  const Holder stays{"stays"};
  const Holder leaves{"leaves"};
  CHECK(change(rotating()).number() == 1);
  for (const auto& request :
       {dropping(stays), adding(stays), adding(leaves), dropping(leaves), rotating(), rotating()}) {
    CHECK(change(request).number() == 2);
  }
  work_for();
  CHECK(state().changes_done() == 2);
  CHECK(keyring().vault_key() == 3);
  CHECK(opens_for(stays));
  CHECK_FALSE(opens_for(leaves));
}

TEST_CASE_FIXTURE(VaultBench, "a holder that is dropped, or given another key, knows nothing that counts") {
  const Values expected = fill();
  const Holder second{"second"};
  for (int twice = 0; twice < 2; ++twice) change(adding(second));
  work_for();
  CHECK(keyring().version() == 2);
  const v1::Keys known = open_keyring(keyring(), second.private_key).value();

  SUBCASE("dropped") { change(dropping(second)); }
  SUBCASE("given another key") { change(adding(Holder{"second"})); }
  work_for();
  CHECK_FALSE(opens_for(second));
  CHECK(keys().authority().key() != known.authority().key());
  CHECK(keys().etcd_authority().key() != known.etcd_authority().key());
  CHECK(keyring().authorities(1) == keys().authority().certificate());
  CHECK(keyring().etcd_authorities(1) == keys().etcd_authority().certificate());
  CHECK(security::issued_by(keys().authority().endorsements(), known.authority().certificate()));
  auto found = answer_to<v1::SealedSecrets>(finding(""));
  for (v1::SealedSecret& secret : *found.mutable_secrets()) {
    secret.set_key(known.vault_keys(0).number());
    CHECK_FALSE(unseal_secret(known, secret));
  }
  CHECK((values() == expected));
}

TEST_CASE_FIXTURE(VaultBench, "what can never be done is refused, and holds up nothing") {
  v1::ChangeKeys impossible = rotating();
  SUBCASE("dropping the last coordinator") { impossible.add_drop(leader.name); }
  SUBCASE("adding what is no key") {
    impossible.add_add()->set_name("second");
    impossible.mutable_add(0)->set_public_key(std::string(32, '\0'));
  }
  const v1::KeyChange refused = change(impossible);
  const v1::KeyChange next = change(rotating());
  work_for();
  CHECK(ask(refused).error().code == Code::refused);
  CHECK(answer_to<v1::RotateKeysResponse>(next).vault_key() == 3);
  CHECK(keyring().envelopes_size() == 1);
}

TEST_CASE_FIXTURE(VaultBench, "a damaged secret is named, and does not stop a rotation") {
  v1::SealedSecret damaged = seal_secret(keys(), "a", "BAD", "value").value();
  damaged.mutable_sealed()->back() ^= 1;
  REQUIRE(ask(damaged));
  const v1::KeyChange rotation = change(rotating());
  work_for();
  CHECK(ask(rotation));
  CHECK(state().unreadable_secret() == "BAD in the scope a");
}

TEST_CASE_FIXTURE(VaultBench, "a failing effect shows, and is tried until it works") {
  spdlog::set_level(spdlog::level::err);
  const Holder rightful = std::exchange(leader, Holder{"stranger"});
  const v1::KeyChange rotation = change(rotating());
  work_for(60s);
  CHECK(ask(rotation).error().message.contains("does not open"));
  leader = rightful;
  work_for();
  CHECK(ask(rotation));
  CHECK(state().last_error().empty());
}

TEST_CASE_FIXTURE(VaultBench, "the recovery key reincarnates a keyring, with an etcd authority that nothing leads to") {
  const Holder recovery{std::string(kRecoveryHolder)};
  const Holder survivor{"survivor"};
  change(adding(recovery));
  change(rotating(true));
  work_for();
  CHECK_FALSE(reincarnate_keyring(keyring(), survivor.private_key, survivor.named()));
  const v1::Keyring reborn = reincarnate_keyring(keyring(), recovery.private_key, survivor.named()).value();
  CHECK(open_keyring(reborn, recovery.private_key));
  CHECK_FALSE(open_keyring(reborn, leader.private_key));

  const v1::Keys opened = open_keyring(reborn, survivor.private_key).value();
  CHECK(security::issued_by(opened.authority().endorsements(), keys().authority().certificate()));
  CHECK(opened.etcd_authority().endorsements().empty());
  CHECK(reborn.authorities_size() == 3);
  CHECK(std::ranges::count(reborn.etcd_authorities(), opened.etcd_authority().certificate()) == 3);
  CHECK(std::ranges::count(keyring().etcd_authorities(), opened.etcd_authority().certificate()) == 0);
}

TEST_CASE("a restore at any point of a change loses no secret, and lets no former coordinator in") {
  spdlog::set_level(spdlog::level::err);
  for (int steps = 0; steps < 8; ++steps) {
    for (const bool same_key : {false, true}) {
      CAPTURE(steps);
      VaultBench bench;
      const Values expected = bench.fill();
      const Holder former{"former"};
      bench.change(rotating(true));
      bench.change(adding(former));
      for (int i = 0; i < steps && !bench.machine.effects.empty(); ++i) bench.step();

      bench.restore_as(same_key ? bench.leader : Holder{"former"});
      const std::string etcd_authority = bench.keyring().etcd_authorities(0);
      if (steps % 2 == 0) bench.work_for();
      const v1::KeyChange finish = bench.change({});
      bench.work_for();
      CHECK(bench.ask(finish));
      CHECK(bench.keys().vault_keys_size() == 1);
      CHECK(bench.keyring().etcd_authorities(0) == etcd_authority);
      CHECK(bench.state().last_error().empty());
      CHECK_FALSE(bench.opens_for(former));
      CHECK((bench.values() == expected));
    }
  }
}

// Sets, deletes and rotations, with effects that are slow or fail, and crashes.
struct Storm : VaultBench {
  using VaultBench::VaultBench;

  void act() {
    const std::string name = "S" + std::to_string(10 + world.pick(45));
    const size_t choice = world.pick(16);
    if (choice < 3) {
      REQUIRE(set(name, expected[name] = "plain value " + security::random_hex(4)));
    } else if (choice == 3) {
      CHECK(erase(name).has_value() == (expected.erase(name) == 1));
    } else if (choice == 4) {
      last = change(rotating(world.chance(0.2)));
    } else if (choice == 5) {
      crash();
    } else {
      move_effect();
    }
  }

  void move_effect() {
    if (hand_in) {
      std::exchange(hand_in, nullptr)();
    } else if (!machine.effects.empty() && world.chance(0.2)) {
      machine.kernel().finish_effect(machine.effects.front(), std::unexpected(entity::EffectError{"no"}));
      machine.effects.pop_front();
    } else if (!machine.effects.empty()) {
      hand_in = perform();
    }
    machine.run_for(1s);
  }

  // An outcome that is on its way may be handled first, and its commit may then be lost or kept.
  void crash() {
    using Fault = sim::MemoryJournal::Fault;
    if (hand_in) std::exchange(hand_in, nullptr)();
    if (world.chance(0.7)) machine.take_turn();
    machine.journal.fault = world.chance(0.5) ? Fault::lose_batch : Fault::keep_batch;
    machine.advance();
    machine.journal.fault = Fault::none;
    machine.restart();
    machine.settle();
  }

  void check_nothing_is_in_the_clear() const {
    const std::string text = journal_text();
    const v1::Keys opened = keys();
    for (const auto& key : opened.vault_keys()) CHECK_FALSE(text.contains(key.key()));
    CHECK_FALSE(text.contains(security::open_envelope(leader.private_key, keyring().envelopes(0).root_key()).value()));
    CHECK_FALSE(text.contains(leader.private_key));
    CHECK_FALSE(text.contains("PRIVATE KEY"));
    CHECK_FALSE(text.contains("plain value"));
  }

  Values expected = fill();
  v1::KeyChange last = change(rotating());
  std::function<void()> hand_in;
};

TEST_CASE("through crashes every secret stays readable, nothing is journaled in the clear, and each rotation ends") {
  spdlog::set_level(spdlog::level::off);
  for (uint64_t seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    Storm storm(seed);
    for (int round = 0; round < 100; ++round) {
      storm.act();
      REQUIRE((storm.values() == storm.expected));
      storm.check_nothing_is_in_the_clear();
    }
    storm.crash();
    storm.work_for();
    CHECK(storm.ask(storm.last));
    CHECK(storm.keys().vault_keys_size() == 1);
    CHECK((storm.values() == storm.expected));
  }
}

}  // namespace
}  // namespace troupe::actors

#include "replicas.hpp"

namespace troupe::journal {
namespace {

struct Three : Replicas {
  Node& a = nodes[0];
  Node& b = nodes[1];
  Node& c = nodes[2];
};

struct Gathered : Three {
  Gathered() { gather(); }

  std::unique_ptr<Journal> journal = a->journal();
};

TEST_CASE_FIXTURE(Three, "a lone replica commits with one synced write, and an empty store waits for a checkpoint") {
  const auto journal = a->journal();
  const auto position = a.store.get("j");
  const size_t syncs = a.store.syncs;
  REQUIRE(journal->commit({{"k", "1"}}));
  REQUIRE(journal->commit({}));
  run(5s);
  CHECK(a.store.syncs == syncs + 1);
  CHECK(a.store.get("j") == position);
  CHECK(log.head().empty());
  CHECK(b.is(Standing::behind));
  CHECK_FALSE(b->journal());

  copy(a, b);
  run(1s);
  CHECK(leaders() == "a");
}

TEST_CASE_FIXTURE(Three, "a journal goes on across the move to the log, and followers apply and sync it") {
  const auto journal = a->journal();
  REQUIRE(journal->commit({{"k1", "local"}, {"k2", "doomed"}}));
  gather();
  REQUIRE(a->share());
  for (int i = 0; i < 100; ++i) REQUIRE(journal->commit({{"k2", std::nullopt}, {"k3", ""}}));
  run(50ms);
  CHECK(b.store.contents() == a.store.contents());
  CHECK(b.store.get("k1") == "local");
  CHECK(b.store.get("k3") == "");
  CHECK(b->status().current);
  CHECK(b->status().leader == "a");
  run(1100ms);
  for (const Node& node : nodes) {
    CHECK(node->status().synced == 100);
    CHECK(node.store.unsynced() == 0);
  }
}

TEST_CASE_FIXTURE(Three, "a log that does not answer, or holds another journal, is refused before the seal") {
  a.client.partition = Partition::requests;
  CHECK_FALSE(a->share());
  a.client.partition = Partition::none;
  REQUIRE(b.client.swap_head("", "foreign", nullptr, 1s));
  CHECK(a->share().error().contains("another journal"));
  CHECK_FALSE(a->status().shared);
  CHECK(a->journal()->commit({{"k", "1"}}));
}

TEST_CASE_FIXTURE(Three, "after a crash between the seal and the head, only the founder creates it") {
  REQUIRE(a->journal()->commit({{"k", "1"}}));
  log.faults.apply_late = 1;
  log.on_timeout = [&](auto) { a.client.partition = Partition::requests; };
  CHECK_FALSE(a->share());
  log.on_timeout = nullptr;
  log.faults = {};
  a.replica.reset();
  a.store.cut_power();
  SUBCASE("the first request arrives late") { log.deliver_late(); }
  SUBCASE("it never does") {
    sim::MemoryLog empty(1);
    std::swap(log, empty);
    copy(a, b);
    run(3s);
    CHECK(log.head().empty());
  }
  a.client.partition = Partition::none;
  start(a);
  run(100ms);
  REQUIRE(leaders() == "a");
  CHECK(a->journal()->commit({{"k", "2"}}));
  CHECK(log.entries.size() == 1);
}

TEST_CASE_FIXTURE(Gathered, "a follower takes over from a paused leader, whose commits then fail") {
  const uint64_t epoch = a->status().epoch;
  REQUIRE(journal->commit({{"k", "1"}}));
  a.paused = true;
  run(kTimeout - 1ms);
  CHECK(leaders() == "a");
  run(kTimeout * 4 / 10 + 51ms);
  CHECK(leaders().size() == 2);
  SUBCASE("with writes") { CHECK_FALSE(journal->commit({{"k", "2"}})); }
  SUBCASE("without") { CHECK_FALSE(journal->commit({})); }
  a.paused = false;
  run(1s);
  CHECK(leaders().size() == 1);
  CHECK(a->status().epoch == epoch + 1);
  for (const Node& node : nodes) CHECK(node.store.get("k") == "1");
}

TEST_CASE_FIXTURE(Gathered, "a commit whose reply is lost is settled, and is in the log once") {
  a.client.partition = Partition::replies;
  log.on_timeout = [&](auto) { a.client.partition = Partition::none; };
  CHECK(journal->commit({{"k", "1"}}));
  CHECK(log.entries.size() == 1);
  CHECK(a->status().problem.empty());
}

TEST_CASE_FIXTURE(Gathered, "a leader without the log steps down, and returns as a follower before it leads again") {
  b.may_lead = c.may_lead = false;
  a.client.partition = Partition::requests;
  SUBCASE("in a commit, while the clock stands still") { CHECK_FALSE(journal->commit({{"k", "1"}})); }
  SUBCASE("in a commit, while it runs") {
    const auto began = now;
    log.on_timeout = [&](auto waited) { now += waited; };
    CHECK_FALSE(journal->commit({{"k", "1"}}));
    CHECK(now - began < 6 * kTimeout);
  }
  CHECK(a->status().problem.contains("cannot commit"));
  a.client.partition = Partition::none;
  a->advance(true);
  CHECK(leaders().empty());
  a->advance(true);
  CHECK(leaders() == "a");
  CHECK_FALSE(journal->commit({}));

  a.client.partition = Partition::requests;
  run(3 * kTimeout);
  CHECK(leaders() == "a");
  run(2 * kTimeout);
  CHECK(leaders().empty());
  CHECK(b->status().leader.empty());
  CHECK_FALSE(b->status().current);
}

TEST_CASE_FIXTURE(Gathered, "a takeover whose outcome was unknown is recognised as won") {
  const uint64_t epoch = a->status().epoch;
  a.replica.reset();
  c.may_lead = false;
  log.faults.apply_late = 1;
  log.on_timeout = [&](auto) {
    log.deliver_late();
    log.faults = {};
  };
  run(2 * kTimeout);
  CHECK(leaders() == "b");
  CHECK(b->status().epoch == epoch + 1);
}

TEST_CASE_FIXTURE(Gathered, "an outage that all share causes no takeover") {
  const uint64_t epoch = a->status().epoch;
  SUBCASE("a pause") { now += 10s; }
  SUBCASE("a log that does not answer") {
    log.faults.lose_request = 1;
    run(3 * kTimeout);
    log.faults = {};
  }
  b->advance(true);
  run(2s);
  CHECK(leaders() == "a");
  CHECK(a->status().epoch == epoch);
}

TEST_CASE_FIXTURE(Gathered, "a restart and a hand-over do not wait for the timeout") {
  start(a);
  run(1ms);
  CHECK(leaders() == "a");
  a->hand_over("c");
  run(51ms);
  REQUIRE(leaders() == "c");
  c->hand_over("");
  run(51ms);
  REQUIRE((leaders() == "a" || leaders() == "b"));
  (leaders() == "a" ? a : b)->hand_over("absent");
  run(kTimeout - 1ms);
  CHECK(leaders().empty());
  run(kTimeout);
  CHECK(leaders().size() == 1);
}

TEST_CASE_FIXTURE(Gathered, "a follower that cannot continue its chain needs a checkpoint") {
  b.paused = true;
  for (const char* value : {"1", "2", "3"}) REQUIRE(journal->commit({{"k", value}}));
  run(100ms);
  SUBCASE("trimmed") { log.trim(3); }
  SUBCASE("damaged") { log.entries[2].back() ^= 1; }
  b.paused = false;
  run(200ms);
  REQUIRE(b.is(Standing::behind));
  CHECK(b->status().leader == "a");
  CHECK_FALSE(b.store.get("k"));
  copy(c, b);
  REQUIRE(journal->commit({{"k", "4"}}));
  run(200ms);
  CHECK(b.store.get("k") == "4");
}

TEST_CASE_FIXTURE(Gathered, "a store of another journal does not follow, even at the same number") {
  Replicas other(1, 2);
  other.gather();
  copy(other.nodes[0], b);
  run(100ms);
  CHECK(b.is(Standing::behind));
}

TEST_CASE_FIXTURE(Gathered, "a binary below the journal's format neither applies nor leads") {
  b.supported_format = 1;
  start(b);
  CHECK_FALSE(a->raise_format(3));
  REQUIRE(a->raise_format(2));
  REQUIRE(journal->commit({{"k", "new"}}));
  run(100ms);
  c.may_lead = false;
  a->hand_over("b");
  a.replica.reset();
  run(2s);
  CHECK(b.is(Standing::outdated));
  CHECK_FALSE(b.store.get("k"));
  copy(c, b);
  CHECK(b.is(Standing::outdated));
}

TEST_CASE_FIXTURE(Gathered, "a leader whose disk is full leaves the journal to the others") {
  a.store.full = true;
  CHECK_FALSE(journal->commit({{"k", "1"}}));
  CHECK(a.is(Standing::broken));
  run(1s);
  CHECK(leaders().size() == 1);
}

TEST_CASE_FIXTURE(Gathered, "a follower's store that is founded anew leads alone") {
  REQUIRE(journal->commit({{"k", "1"}}));
  run(100ms);
  REQUIRE(Replica::found(b.store, 1));
  start(b);
  run(1ms);
  CHECK_FALSE(b->status().shared);
  CHECK(b->journal()->committed().get("k") == "1");
}

}  // namespace
}  // namespace troupe::journal

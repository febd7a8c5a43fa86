#include "actors/cluster/seating.hpp"

#include <doctest/doctest.h>

#include <random>

#include "actors/cluster/cluster.hpp"

namespace troupe::actors {
namespace {

// Carries out the steward's moves, with coordinators that do at once what their records say.
class Council {
 public:
  Council() {
    situation.leader = "a";
    situation.newest_generation = 1;
    situation.cluster.set_trusted_generation(1);
    situation.cluster.set_version(1);
    v1::Member& founder = join("a");
    founder.set_seat(v1::Member::VOTER);
    founder.set_etcd_id(++last_id_);
    founder.set_seating(1);
    *founder.mutable_setup() = wanted_setup(situation.cluster);
    obey();
  }

  v1::Member& join(const std::string& name) {
    v1::Member& joined = *situation.cluster.add_members();
    joined.set_name(name);
    joined.mutable_addresses()->set_etcd_peer(name + ":1");
    wake(name);
    return joined;
  }

  v1::CoordinatorReport& wake(const std::string& name) {
    v1::CoordinatorReport& report = situation.reports[name];
    *report.mutable_addresses() = member(name).addresses();
    report.set_shared(true);
    report.set_current(true);
    report.set_blobs_checked(true);
    report.set_can_run_etcd(true);
    report.set_key_generation(situation.newest_generation);
    report.set_synced(situation.trim_bound);
    return report;
  }

  v1::Member& member(const std::string& name) {
    return *std::ranges::find(*situation.cluster.mutable_members(), name, &v1::Member::name);
  }

  // False once nothing is left to do.
  bool step() {
    obey();
    Move move = next_move(situation);
    why = move.why;
    if (move.kind == Move::Kind::wait) return false;
    situation.cluster.set_version(situation.cluster.version() + 1);
    if (move.kind == Move::Kind::seat) move.member.set_etcd_id(++last_id_);
    if (move.kind == Move::Kind::step_aside) {
      situation.leader = choose_successor(situation);
    } else if (move.kind == Move::Kind::trust) {
      situation.cluster.set_trusted_generation(situation.newest_generation);
    } else if (move.kind == Move::Kind::remove) {
      auto& members = *situation.cluster.mutable_members();
      members.erase(std::ranges::find(members, move.member.name(), &v1::Member::name));
    } else {
      member(move.member.name()) = move.member;
    }
    return true;
  }

  // One letter for each member's seat.
  std::string settle() {
    for (int steps = 0; step(); ++steps) REQUIRE(steps < 100);
    std::string seats;
    for (const v1::Member& each : situation.cluster.members()) seats += v1::Member::Seat_Name(each.seat()).front();
    return seats;
  }

  Situation situation;
  std::string why;

 private:
  void obey() {
    for (const v1::Member& each : situation.cluster.members()) {
      const auto report = situation.reports.find(each.name());
      if (report == situation.reports.end()) continue;
      report->second.set_etcd_id(each.etcd_id());
      *report->second.mutable_setup() = each.setup();
    }
  }

  uint64_t last_id_ = 0;
};

Council council_of_three() {
  Council council;
  council.join("b");
  council.join("c");
  REQUIRE(council.settle() == "VVV");
  return council;
}

TEST_CASE("the second and the fourth coordinator stay learners until the next joins") {
  Council council;
  for (const auto* seats : {"VL", "VVV", "VVVL", "VVVVV"}) {
    council.join(std::to_string(council.situation.cluster.members_size()));
    CHECK(council.settle() == seats);
  }
}

TEST_CASE("a coordinator votes only once it holds the checkpoint, the keys and the blobs") {
  const std::vector<std::function<void(v1::CoordinatorReport&)>> lacks{
      [](auto& report) { report.set_current(false); }, [](auto& report) { report.set_key_generation(0); },
      [](auto& report) { report.set_blobs_checked(false); }, [](auto& report) { report.set_missing_blobs(1); }};
  for (const auto& lack : lacks) {
    Council council;
    council.join("b");
    council.settle();
    council.join("c");
    lack(council.situation.reports["b"]);
    CHECK(council.settle() == "VLJ");
    CHECK(council.why == "b votes once it has caught up");
    council.wake("b").clear_missing_blobs();
    CHECK(council.settle() == "VVV");
  }
}

TEST_CASE("a voter leaves only once a majority of the others has synced all that was trimmed") {
  Council council = council_of_three();
  council.situation.trim_bound = 50;
  council.situation.reports["a"].set_synced(50);
  council.situation.reports["b"].set_synced(49);
  council.member("c").set_leaving(true);
  CHECK(council.settle() == "VVV");
  council.situation.reports["b"].set_synced(50);
  CHECK(council.settle() == "VV");
}

TEST_CASE("a lone voter that leaves has its learner promoted, and steps aside for it") {
  Council council;
  council.join("b");
  council.settle();
  council.member("a").set_leaving(true);
  CHECK(council.settle() == "V");
  CHECK(council.situation.leader == "b");
}

TEST_CASE("a voter that lost its etcd data is removed and added afresh") {
  Council council = council_of_three();
  const v1::Member before = council.member("b");
  council.situation.reports["b"].set_lost_seating(before.seating());
  CHECK(council.settle() == "VVV");
  CHECK(council.member("b").etcd_id() != before.etcd_id());
  CHECK(council.member("b").seating() != before.seating());
}

TEST_CASE("a new authority is trusted alone only once every seated coordinator uses it") {
  Council council = council_of_three();
  council.situation.newest_generation = 2;
  council.wake("a");
  council.wake("b");
  council.settle();
  CHECK(council.situation.cluster.trusted_generation() == 1);
  council.wake("c");
  council.settle();
  CHECK(council.situation.cluster.trusted_generation() == 2);
  for (const v1::Member& member : council.situation.cluster.members()) CHECK(member.setup().trusted_generation() == 2);
}

TEST_CASE("only what a majority of the voters has synced is trimmed, and one that is absent is spared a little") {
  Council council = council_of_three();
  council.join("learner");
  council.settle();
  for (const auto& [name, synced] : {std::pair{"a", 9000}, {"b", 8000}, {"c", 7500}, {"learner", 9000}}) {
    council.situation.reports[name].set_synced(synced);
  }
  CHECK(trim_point(council.situation) == 7500);
  council.situation.reports.erase("c");
  CHECK(trim_point(council.situation) == 6000);
  council.situation.reports.erase("b");
  CHECK(trim_point(council.situation) == 0);
}

TEST_CASE("whatever joins, leaves or loses its data, there is a voter and at most one learner, and it all settles") {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    Council council;
    const Members& members = council.situation.cluster.members();
    for (int event = 0; event < 60; ++event) {
      v1::Member& one = council.member(members[static_cast<int>(random() % members.size())].name());
      const bool others_stay = std::ranges::any_of(members, [&](const auto& other) { return &other != &one && !other.leaving(); });
      const uint64_t choice = random() % 10;
      if (choice == 0) council.join(std::to_string(event));
      if (choice == 1 && others_stay) one.set_leaving(true);
      if (choice == 2 && one.name() != council.situation.leader) council.wake(one.name()).set_lost_seating(one.seating());
      council.step();
      REQUIRE(std::ranges::count(members, v1::Member::LEARNER, &v1::Member::seat) <= 1);
      REQUIRE(votes(council.member(council.situation.leader)));
    }
    CHECK_FALSE(council.settle().contains('J'));
    CHECK(std::ranges::none_of(members, &v1::Member::leaving));
  }
}

}  // namespace
}  // namespace troupe::actors

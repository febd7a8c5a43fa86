// What a link's session and its grace promise, through outages, lost disks and reincarnations.
#include <doctest/doctest.h>

#include "tests/sim/aftermath.hpp"
#include "workflows.hpp"

namespace troupe::sim {
namespace {

using Cut = Network::Cut;

std::string start_job(Simulation& cluster, std::string_view script, std::string_view more = "") {
  const std::string run = cluster.submit(one_job(script, more));
  cluster.run_for(1s);
  REQUIRE(cluster.job(run).status() == v1::STATUS_RUNNING);
  return run;
}

v1::Session session_of(Simulation& cluster) {
  return cluster.state<v1::PeerState>(actors::peer_address("w1")).session();
}

// Submits a job, and cuts the worker off just as its start is on the way.
std::string strand_start(Simulation& cluster) {
  const auto stranded = std::make_shared<bool>(false);
  cluster.network.meddle = [&cluster, stranded](const v1::Frame& frame) {
    if (!std::ranges::any_of(frame.parcels(), &v1::Parcel::has_start)) return std::vector<Duration>{0us};
    cluster.network.cut(cluster.worker());
    *stranded = true;
    return std::vector<Duration>{};
  };
  const std::string run = cluster.submit(one_job("sleep 10"));
  cluster.run_until([&] { return *stranded; }, 1s, "the start");
  cluster.network.meddle = nullptr;
  return run;
}

TEST_CASE("whichever one frame is lost, repeated or late, the job starts exactly once") {
  const std::vector<std::vector<Duration>> fates{{}, {0us, 0us}, {0us, 3s}, {3s}, {30s}};
  for (const std::vector<Duration>& fate : fates) {
    for (size_t victim = 0, frames = 1; victim < frames; ++victim) {
      Simulation cluster({.workers = 2});
      frames = 0;
      cluster.network.meddle = [&](const auto&) { return frames++ == victim ? fate : std::vector<Duration>{0us}; };
      CHECK(cluster.wait(cluster.submit(one_job("sleep 1"))).run().status() == v1::STATUS_SUCCESS);
      cluster.run_for(1min);
      check_nothing_is_left(cluster);
      CHECK(cluster.steps() == 1);
      CHECK(frames > 5);
    }
  }
}

TEST_CASE("after any outage a worker runs a new job within one reconnect interval") {
  for (const Duration outage : {1s, 10s, 600s}) {
    for (const Cut cut : {Cut::up, Cut::down, Cut::both}) {
      Simulation cluster({.coordinators = 3});
      cluster.network.cut(cluster.worker(), cut);
      cluster.leader().restart();
      cluster.run_for(outage);
      cluster.network.mend(cluster.worker());
      cluster.submit(one_job("ok"));
      cluster.run_for(Network::kReconnectInterval + 20ms);
      CHECK(cluster.steps() == 1);
    }
  }
}

TEST_CASE("a session and its job survive a lost link and a new leader, and the result applies once") {
  Simulation cluster({.coordinators = 3});
  const uint64_t session = session_of(cluster).id();
  const std::string run = start_job(cluster, "sleep 10 chatty");
  cluster.network.cut(cluster.worker());
  cluster.run_for(100s);
  cluster.leader().restart();
  // A new leader gives a fresh lease.
  cluster.run_for(100s);
  CHECK(cluster.job(run).status() == v1::STATUS_RUNNING);

  cluster.network.mend(cluster.worker());
  CHECK(cluster.wait(run).run().counts().success() == 1);
  CHECK(cluster.log(run).location().blob() == "1@w1");
  CHECK(session_of(cluster).id() == session);
  check_nothing_is_left(cluster);
}

TEST_CASE("a job rides out an outage of all coordinators, however long") {
  Simulation cluster({.coordinators = 3});
  const std::string run = start_job(cluster, "sleep 500");
  for (Coordinator& member : cluster.quorum().members) member.crash();
  cluster.run_for(1000s);
  for (Coordinator& member : cluster.quorum().members) member.start();
  CHECK(cluster.wait(run).run().status() == v1::STATUS_SUCCESS);
  CHECK(cluster.steps() == 1);
}

TEST_CASE("an attempt is lost when the grace ends, with its log cut, and its worker kills it on return") {
  Simulation cluster;
  const std::string run = start_job(cluster, "sleep 9000");
  cluster.worker().crash();
  cluster.run_for(119s);
  CHECK(cluster.job(run).status() == v1::STATUS_RUNNING);
  cluster.run_for(2s);
  CHECK(cluster.job(run).reason().starts_with("its node w1 was lost"));
  CHECK(cluster.log(run).location().epilogue(0).kind() == v1::LogEntry::CUT);

  CHECK(cluster.worker().keeper.running().size() == 1);
  cluster.worker().start();
  cluster.run_for(1s);
  CHECK(cluster.worker().keeper.running().empty());
  check_nothing_is_left(cluster);
}

TEST_CASE("a retry is a new attempt with its own log; it may overlap the lost one, whose late result is refused") {
  Simulation cluster({.workers = 2});
  cluster.drain("w2");
  const std::string run = start_job(cluster, "sleep 200 chatty", "x-troupe: {retry: 1}");
  cluster.drain("w2", false);
  cluster.network.cut(cluster.worker(1));
  cluster.run_for(130s);
  CHECK(cluster.worker(1).keeper.running().size() + cluster.worker(2).keeper.running().size() == 2);

  cluster.run_for(100s);
  cluster.network.mend(cluster.worker(1));
  cluster.run_for(10s);
  CHECK(cluster.job(run).status() == v1::STATUS_RUNNING);
  CHECK(cluster.wait(run).jobs(0).attempt() == 2);
  CHECK(cluster.log(run, 1).location().epilogue(0).kind() == v1::LogEntry::CUT);
  CHECK(cluster.log(run, 2).location().ShortDebugString() == "blob: \"2@w2\"");
}

TEST_CASE("a session that ends discards its outbox, so a start that was not delivered never runs") {
  Simulation cluster;
  const std::string run = strand_start(cluster);
  CHECK(cluster.wait(run).jobs(0).reason().starts_with("its node w1 was lost"));
  cluster.worker().restart();
  cluster.network.mend(cluster.worker());
  check_nothing_is_left(cluster);
  CHECK(cluster.steps() == 0);
}

TEST_CASE("after a reconnect no start runs until the backlog, and so its cancel, is applied") {
  Simulation cluster;
  const std::string run = strand_start(cluster);
  cluster.cancel(run);
  cluster.run_for(10s);
  cluster.network.mend(cluster.worker());
  CHECK(cluster.wait(run).run().status() == v1::STATUS_CANCELLED);
  CHECK(cluster.steps() == 0);
  check_nothing_is_left(cluster);
}

TEST_CASE("cancel ends a job in any state within the grace, even if its worker is never heard again") {
  for (uint64_t steps = 0; steps < 100; ++steps) {
    Simulation cluster({.seed = steps});
    const std::string run = cluster.submit(workflow(job("a", "sleep 9000") + job("b", "sleep 9000")));
    for (uint64_t i = 0; i < steps; ++i) cluster.step(cluster.world.now + 10ms);
    cluster.network.cut(cluster.worker(), cluster.world.one_of({Cut::up, Cut::down, Cut::both}));
    cluster.cancel(run);
    cluster.run_for(126s);
    REQUIRE(cluster.status(run).run().status() == v1::STATUS_CANCELLED);
  }
}

TEST_CASE("a wiped or rolled-back store ends the session at once, and its attempts are lost and killed") {
  for (const bool wiped : {true, false}) {
    Simulation cluster;
    const MemoryJournal earlier = wiped ? MemoryJournal() : cluster.worker().journal;
    const std::string run = start_job(cluster, "sleep 9000");
    cluster.worker().replace_store(earlier);
    cluster.run_for(1s);
    CHECK(cluster.job(run).reason() == "its node w1 came back with a wiped or rolled-back disk");
    CHECK(cluster.worker().keeper.sandboxes.empty());
    CHECK(cluster.wait(cluster.submit(one_job("ok"))).run().status() == v1::STATUS_SUCCESS);
  }
}

TEST_CASE("a rollback is noticed even if the worker has numbered as many parcels again before it connects") {
  Simulation cluster;
  Worker& worker = cluster.worker();
  worker.keeper.hang(FakeKeeper::Hang::spawns);
  const std::string run = cluster.submit(one_job("ok"));
  cluster.run_for(1s);
  const MemoryJournal while_spawning = worker.journal;

  // The job runs, and the coordinator hears no more than that its agent was ready.
  cluster.network.meddle = [&](const v1::Frame& frame) {
    if (std::ranges::any_of(frame.parcels(), &v1::Parcel::has_start)) cluster.network.cut(worker, Cut::up);
    return std::vector<Duration>{0us};
  };
  worker.keeper.hang(FakeKeeper::Hang::nothing);
  cluster.run_for(1s);
  cluster.network.meddle = nullptr;
  worker.replace_store(while_spawning);
  cluster.run_for(10s);
  cluster.network.mend(worker);
  CHECK(cluster.wait(run).jobs(0).reason().ends_with("rolled-back disk"));
  CHECK(cluster.steps() == 1);
}

TEST_CASE("a worker cannot speak of another's job") {
  Simulation cluster({.workers = 2});
  cluster.drain("w2");
  const std::string run = start_job(cluster, "sleep 100");
  v1::AttemptEnded ended;
  ended.set_offer(cluster.worker(1).keeper.executions[0].offer);
  ended.set_status(v1::STATUS_SUCCESS);
  cluster.worker(2).stage.kernel().post(actors::link_address(), entity::make_body(ended));
  cluster.run_for(10s);
  CHECK(cluster.job(run).status() == v1::STATUS_RUNNING);

  v1::ClaimSecrets claim;
  claim.set_offer(ended.offer());
  CHECK(cluster.call(actors::peer_address("w1"), claim));
  CHECK_FALSE(cluster.call(actors::peer_address("w2"), claim));
}

TEST_CASE("a follower that missed trimmed entries catches up from a checkpoint, and can lead") {
  Simulation cluster({.coordinators = 3});
  Coordinator& follower = cluster.quorum().members[2];
  follower.crash();
  const std::string run = start_job(cluster, "sleep 5");
  cluster.run_for(10s);
  const size_t checkpoints = cluster.quorum().checkpoints;
  follower.start();
  cluster.gather();
  CHECK(cluster.quorum().checkpoints == checkpoints + 1);

  cluster.leader().replica->hand_over(follower.name);
  cluster.run_for(200ms);
  CHECK(cluster.leader().name == follower.name);
  CHECK(cluster.job(run).status() == v1::STATUS_SUCCESS);
}

TEST_CASE("a revived cluster is paused, keeps what still runs, and its workers refuse the former members") {
  Simulation cluster({.coordinators = 3, .slots = 2});
  const std::string kept = start_job(cluster, "sleep 60");
  Coordinator& former = cluster.leader();
  cluster.reincarnate("c2", cluster.quorum().members[1].store);
  const std::string held = cluster.submit(one_job("ok"));
  cluster.run_for(10s);
  CHECK(cluster.waiting_reason(cluster.job(held)).starts_with("the cluster is paused: it was restored or revived"));
  CHECK_FALSE(cluster.leader().admits("c1"));

  // Even a frame that reached the worker would not be heard.
  v1::Frame cancel;
  const auto session = entity::stored_state<v1::PeerState>(former.store, actors::peer_address("w1"))->session();
  cancel.set_round(session.round());
  cancel.set_session(session.id());
  cancel.set_first(session_of(cluster).sent() + 1);
  cancel.add_parcels()->mutable_cancel()->set_offer(cluster.worker().keeper.executions[0].offer);
  cluster.worker().stage.kernel().post(actors::link_address(), entity::make_body(cancel));
  CHECK(former.connection("w1") == 0);
  CHECK(cluster.wait(kept).run().status() == v1::STATUS_SUCCESS);

  cluster.pause(false);
  CHECK(cluster.wait(held).run().status() == v1::STATUS_SUCCESS);
  CHECK(cluster.steps() == 2);
}

TEST_CASE("a slot that a kept attempt holds is used as soon as that ends") {
  Simulation cluster;
  const std::string kept = start_job(cluster, "sleep 200");
  cluster.reincarnate("c1", cluster.leader().store);
  cluster.pause(false);
  cluster.submit(one_job("ok"));
  cluster.wait(kept);
  cluster.run_for(1s);
  CHECK(cluster.steps() == 2);
}

TEST_CASE("a restored cluster repeats no attempt that its backup knew, and kills those that it did not") {
  Simulation cluster;
  const std::string known = start_job(cluster, "sleep 5");
  const MemoryStore backup = cluster.leader().store;
  cluster.wait(known);
  const std::string unknown = start_job(cluster, "sleep 9000");

  cluster.reincarnate("c1", backup);
  CHECK(cluster.wait(known).jobs(0).reason() == "its node w1 no longer has it, so its outcome is unknown");
  CHECK_FALSE(cluster.call(actors::run_address(unknown), v1::GetRunRequest()));
  cluster.pause(false);
  check_nothing_is_left(cluster);
  CHECK(cluster.worker().keeper.running().empty());
  CHECK(cluster.steps() == 2);
}

TEST_CASE("a restored cluster gives out no run id that it gave out after its backup") {
  Simulation cluster;
  const MemoryStore backup = cluster.leader().store;
  CHECK(cluster.submit(one_job("ok")) == "1");
  cluster.reincarnate("c1", backup);
  CHECK(cluster.submit(one_job("ok")) == "1000001");
}

}  // namespace
}  // namespace troupe::sim

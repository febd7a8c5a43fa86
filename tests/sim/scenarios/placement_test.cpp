// Where a job goes, and where it goes next when a worker lets it down.
#include <doctest/doctest.h>

#include "tests/sim/aftermath.hpp"
#include "workflows.hpp"

namespace troupe::sim {
namespace {

// Among idle workers, the scheduler takes the one that it has known longest.
Worker& choice(Simulation& cluster, int rank) {
  const std::string name = cluster.state<v1::SchedulerState>(actors::scheduler_address()).peers(rank).name();
  return *std::ranges::find(cluster.workers, name, &Worker::name);
}

v1::Capacity capacity_of(uint32_t slots, std::initializer_list<const char*> labels) {
  v1::Capacity capacity;
  capacity.set_slots(slots);
  for (const char* label : labels) capacity.add_labels(label);
  return capacity;
}

TEST_CASE("a job goes where its labels are offered, case aside, and no exclusion hits") {
  Simulation cluster({.workers = 2});
  cluster.worker(1).set_capacity(capacity_of(9, {"linux", "gpu-large", "rack-1"}));
  cluster.worker(2).set_capacity(capacity_of(1, {"linux", "ssd"}));
  cluster.run_for(1s);
  const auto node_for = [&](std::string_view keys) {
    const std::string jobs = fmt::format("  a: {{{}, steps: [run: ok]}}\n", keys);
    return cluster.wait(cluster.submit(workflow(jobs))).jobs(0).node();
  };
  CHECK(node_for("runs-on: ubuntu-latest") == "w1");
  CHECK(node_for("runs-on: [Linux, SSD]") == "w2");
  for (const char* exclusion : {"Rack-1", "'gpu-*'", "'/^rack-\\d$/'"}) {
    CHECK(node_for(fmt::format("runs-on: linux, x-troupe: {{exclude: {}}}", exclusion)) == "w2");
  }
  CHECK(node_for("runs-on: linux, x-troupe: {exclude: gpu}") == "w1");
}

TEST_CASE("a job that every node is excluded for says so at once, and fails after ten minutes") {
  Simulation cluster;
  const std::string run = cluster.submit(one_job("ok", "x-troupe: {exclude: 'w*'}"));
  CHECK(cluster.waiting_reason(cluster.job(run)).ends_with("w1 has the excluded label 'w1'"));
  cluster.run_for(599s);
  CHECK(cluster.job(run).status() == v1::STATUS_QUEUED);
  cluster.run_for(2s);
  CHECK(cluster.job(run).reason().ends_with("w1 has the excluded label 'w1'"));
}

TEST_CASE("a full cluster queues, for however long") {
  Simulation cluster({.workers = 2});
  const auto run = cluster.wait(cluster.submit(one_job("sleep 1000", "strategy: {matrix: {n: [1, 2, 3, 4, 5]}}")));
  CHECK(run.run().counts().success() == 5);
}

TEST_CASE("an offer that is not answered within 5 s goes to the next peer") {
  Simulation cluster({.workers = 2});
  Worker& silent = choice(cluster, 0);
  cluster.network.cut(silent, Network::Cut::down);
  const std::string run = cluster.submit(one_job("ok"));
  cluster.run_for(4500ms);
  CHECK(cluster.steps() == 0);
  cluster.run_for(1s);
  CHECK(cluster.job(run).node() == choice(cluster, 1).name);

  // The offer arrives after all, and is taken back.
  cluster.network.mend(silent);
  check_nothing_is_left(cluster);
  CHECK(cluster.steps() == 1);
}

TEST_CASE("an offer goes to the next peer too if a new leader's greeting is not answered") {
  Simulation cluster({.coordinators = 3, .workers = 2});
  cluster.run_for(1s);
  cluster.network.cut(choice(cluster, 0), Network::Cut::down);
  const std::string run = cluster.submit(one_job("ok"));
  cluster.run_for(1s);
  REQUIRE(cluster.steps() == 0);
  cluster.leader().crash();
  cluster.run_for(7s);
  CHECK(cluster.job(run).status() == v1::STATUS_SUCCESS);
}

TEST_CASE("a peer that lets offers down is passed over for longer each time") {
  Simulation cluster;
  std::vector<Duration> offers;
  cluster.network.meddle = [&](const v1::Frame& frame) {
    if (std::ranges::any_of(frame.parcels(), &v1::Parcel::has_offer)) offers.push_back(cluster.world.now);
    return std::vector<Duration>{0us};
  };
  // The scheduler does not hear that the worker has no slot any more.
  cluster.worker().set_capacity(capacity_of(0, {"linux"}));
  cluster.run_for(1s);
  cluster.worker().stage.kernel().post(actors::link_address(), entity::make_body(capacity_of(1, {"linux"})));
  const std::string run = cluster.submit(one_job("ok"));
  cluster.run_for(20s);

  REQUIRE(offers.size() == 5);
  for (size_t i = 2; i < offers.size(); ++i) CHECK(offers[i] - offers[i - 1] > offers[i - 1] - offers[i - 2] + 900ms);
  CHECK(cluster.waiting_reason(cluster.job(run)).contains("w1 is passed over"));
}

TEST_CASE("each failed spawn is told, and the last of three moves the job for good") {
  Simulation cluster({.workers = 2});
  Worker& broken = choice(cluster, 0);
  broken.keeper.failing_opens = 99;
  const std::string run = cluster.submit(one_job("ok"));
  cluster.run_for(500ms);
  CHECK(cluster.job(run).waiting_reason() == broken.name + " could not make an agent, in try 1 of 3: no space left");
  CHECK(cluster.wait(run).jobs(0).node() == choice(cluster, 1).name);
  CHECK(broken.keeper.opens == 3);
  check_nothing_is_left(cluster);
}

TEST_CASE("the coordinator keeps to the spawn budget even if the worker does not") {
  static decltype(entity::Kind::Handler::call) real = nullptr;
  const auto tamper = [](entity::Kind& kind) {
    if (kind.name != "agent") return;
    real = std::exchange(kind.handlers[v1::Offer::descriptor()].call, [](auto& agent, const auto& message, auto& turn) {
      v1::Offer offer = static_cast<const v1::Offer&>(message);
      offer.set_spawn_attempts(100);
      real(agent, offer, turn);
    });
  };
  Simulation cluster({.tamper = tamper});
  cluster.worker().keeper.failing_opens = 99;
  CHECK(cluster.wait(cluster.submit(one_job("ok"))).jobs(0).reason().contains("its spawn budget is spent"));
  CHECK(cluster.worker().keeper.opens == 3);
}

TEST_CASE("a spawn that hangs loses its job at the end of the window, and holds its slot until it is destroyed") {
  Simulation cluster({.workers = 2});
  Worker& slow = choice(cluster, 0);
  slow.keeper.hang(FakeKeeper::Hang::spawns);
  const std::string run = cluster.submit(one_job("ok"));
  cluster.run_for(89s);
  CHECK(cluster.steps() == 0);
  cluster.run_for(3s);
  CHECK(cluster.job(run).status() == v1::STATUS_SUCCESS);

  const std::string next = cluster.submit(workflow("  a: {runs-on: " + slow.name + ", steps: [run: ok]}\n"));
  cluster.run_for(5s);
  CHECK(cluster.waiting_reason(cluster.job(next)).ends_with("has 1 of 1 slots in use"));
  slow.keeper.hang(FakeKeeper::Hang::nothing);
  CHECK(cluster.wait(next).run().status() == v1::STATUS_SUCCESS);
  check_nothing_is_left(cluster);
}

TEST_CASE("a job fails with their reasons once three peers, or all, could not spawn it") {
  for (const size_t workers : {2, 5}) {
    Simulation cluster({.workers = workers});
    for (Worker& worker : cluster.workers) worker.keeper.failing_opens = 99;
    const std::string reason = cluster.wait(cluster.submit(one_job("ok"))).jobs(0).reason();
    size_t tried = 0;
    for (const Worker& worker : cluster.workers) {
      CHECK(reason.contains(worker.name + " could not make an agent: no space left") == (worker.keeper.opens == 3));
      tried += worker.keeper.opens / 3;
    }
    CHECK(tried == std::min<size_t>(workers, 3));
  }
}

TEST_CASE("a drained peer finishes its job and takes no more") {
  Simulation cluster({.slots = 2});
  const std::string first = cluster.submit(one_job("sleep 10"));
  cluster.run_for(1s);
  cluster.drain("w1");
  const std::string second = cluster.submit(one_job("ok"));
  cluster.run_for(20min);
  CHECK(cluster.job(first).status() == v1::STATUS_SUCCESS);
  CHECK(cluster.waiting_reason(cluster.job(second)) == "waiting for capacity: w1 is drained");
  cluster.drain("w1", false);
  CHECK(cluster.wait(second).run().status() == v1::STATUS_SUCCESS);
}

TEST_CASE("a paused cluster takes runs, lets started jobs finish, and places none") {
  Simulation cluster({.slots = 2});
  const std::string first = cluster.submit(one_job("sleep 10"));
  cluster.run_for(1s);
  cluster.pause();
  const std::string second = cluster.submit(one_job("ok"));
  cluster.run_for(20min);
  CHECK(cluster.job(first).status() == v1::STATUS_SUCCESS);
  CHECK(cluster.waiting_reason(cluster.job(second)) == "the cluster is paused: an operator paused it");
  cluster.pause(false);
  CHECK(cluster.wait(second).run().status() == v1::STATUS_SUCCESS);
}

TEST_CASE("a job that waits for an absent node says so, and does not fail") {
  Simulation cluster;
  cluster.worker().crash();
  const std::string run = cluster.submit(one_job("ok"));
  cluster.run_for(20min);
  CHECK(cluster.waiting_reason(cluster.job(run)) == "waiting for capacity: w1 is not connected");
}

TEST_CASE("a retry covers only the causes that it names, as often as it says") {
  const std::map<std::string, std::pair<size_t, size_t>> table{
      // How many attempts a job gets that always fails, and one that is always lost.
      {"", {1, 1}},
      {"x-troupe: {retry: 2}", {1, 3}},
      {"x-troupe: {retry: {times: 2, on: failure}}", {3, 1}},
      {"x-troupe: {retry: {times: 1, on: [loss, failure]}}", {2, 2}},
  };
  for (const auto& row : table) {
    INFO(row.first);
    Simulation cluster;
    CHECK(cluster.wait(cluster.submit(one_job("fail", row.first))).jobs(0).attempt() == row.second.first);
    const std::string run = cluster.submit(one_job("sleep 100", row.first));
    for (int crashes = 0; crashes < 4; ++crashes) {
      cluster.run_for(1s);
      cluster.worker().keeper.crash();
    }
    CHECK(cluster.job(run).status() == v1::STATUS_FAILURE);
    CHECK(cluster.job(run).attempt() == row.second.second);
    CHECK(cluster.steps() == row.second.first + row.second.second);
  }
}

TEST_CASE("a keeper that crashes after the last step has lost the attempt too") {
  Simulation cluster;
  const std::string run = cluster.submit(one_job("ok", "x-troupe: {retry: 1}"));
  cluster.run_until([&] { return cluster.steps() == 1; }, 1s, "the step");
  cluster.worker().keeper.crash();
  CHECK(cluster.wait(run).run().status() == v1::STATUS_SUCCESS);
  CHECK(cluster.job(run).attempt() == 2);
}

TEST_CASE("a job that was cancelled or timed out is not retried") {
  Simulation cluster;
  const std::string retry = "x-troupe: {retry: {times: 3, on: [loss, failure]}}";
  CHECK(cluster.wait(cluster.submit(one_job("sleep 100", retry + ", timeout-minutes: 1"))).jobs(0).attempt() == 1);

  const std::string run = cluster.submit(one_job("sleep 1000", retry));
  cluster.run_for(1s);
  cluster.network.cut(cluster.worker());
  cluster.cancel(run);
  CHECK(cluster.wait(run).jobs(0).status() == v1::STATUS_CANCELLED);
  CHECK(cluster.steps() == 2);
}

}  // namespace
}  // namespace troupe::sim

// Random workloads under random faults. TROUPE_SEED replays one seed, and TROUPE_SEEDS sets how many are tried.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>
#include <set>

#include "tests/sim/cluster.hpp"

namespace troupe::sim {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kSlots = 3;
constexpr Faults kStorm{
    .crash = 0.002, .failed_commit = 0.01, .lost_frame = 0.1, .repeated_frame = 0.1, .late_frame = 0.2};

template <class T>
T one_of(World& world, std::initializer_list<T> choices) {
  return choices.begin()[world.pick(choices.size())];
}

// `plain` workflows have one outcome, whatever the order of events.
std::string random_workflow(World& world, bool plain) {
  std::string text = "on: push\n";
  if (!plain && world.chance(0.4))
    text += fmt::format("concurrency: {{group: g, cancel-in-progress: {}}}\n", world.chance(0.5));
  text += "jobs:\n";
  for (size_t job = 0, jobs = 1 + world.pick(6); job < jobs; ++job) {
    text += fmt::format("  j{}:\n    runs-on: linux\n", job);
    if (job > 0 && world.chance(0.6)) text += fmt::format("    needs: [j{}]\n", world.pick(job));
    if (world.chance(0.3)) text += fmt::format("    if: {}\n", one_of(world, {"always()", "failure()", "false"}));
    if (world.chance(0.4)) {
      text += fmt::format("    strategy: {{fail-fast: {}, max-parallel: {}, matrix: {{n: [1, 2, 3]}}}}\n",
                          !plain && world.chance(0.5), 1 + world.pick(3));
    }
    if (!plain && world.chance(0.2)) text += "    concurrency: one\n";
    if (!plain && world.chance(0.1)) text += "    timeout-minutes: 0.02\n";
    text += "    steps:\n";
    for (size_t step = 0, steps = 1 + world.pick(3); step < steps; ++step) {
      text +=
          fmt::format("      - run: sleep {} {}\n", world.pick(3), one_of(world, {"", "", "", "", "fail", "flaky"}));
      if (world.chance(0.2)) text += "        if: always()\n";
    }
  }
  return text;
}

std::multiset<std::string> executed_steps(const Cluster& cluster) {
  std::multiset<std::string> steps;
  for (const auto& [key, execution] : cluster.keeper.executions) steps.insert(execution.job);
  return steps;
}

void check_safety(const Cluster& cluster) {
  const std::multiset<std::string> steps = executed_steps(cluster);
  for (const std::string& step : steps) REQUIRE_MESSAGE(steps.count(step) == 1, step);
  for (const auto& [key, execution] : cluster.keeper.executions) {
    const auto at_once = std::ranges::count_if(cluster.keeper.executions, [&](const auto& other) {
      return other.second.began <= execution.began && execution.began < other.second.ends;
    });
    REQUIRE(at_once <= kSlots);
  }
}

void check_counts(const v1::GetRunResponse& run) {
  const auto count = [&](v1::Status status) { return std::ranges::count(run.jobs(), status, &v1::Job::status); };
  const v1::JobCounts& counts = run.run().counts();
  REQUIRE(counts.queued() + counts.running() + count(v1::STATUS_QUEUED) + count(v1::STATUS_RUNNING) == 0);
  REQUIRE(counts.success() == count(v1::STATUS_SUCCESS));
  REQUIRE(counts.failure() == count(v1::STATUS_FAILURE));
  REQUIRE(counts.cancelled() == count(v1::STATUS_CANCELLED));
  REQUIRE(counts.skipped() == count(v1::STATUS_SKIPPED));
}

void check_nothing_is_left(Cluster& cluster) {
  cluster.run_for(1min);
  REQUIRE(cluster.keeper.sandboxes.empty());
  for (Machine* machine : {&cluster.coordinator, &cluster.worker}) {
    REQUIRE(machine->kernel().dead_letters().empty());
    for (const char* prefix : {"m", "t", "f", "eagent/", "eattempt/", "egroup/", "rscheduler/", "rpeer/", "rlink/"}) {
      REQUIRE_MESSAGE(machine->journal.count(prefix) == 0, std::string(prefix));
    }
  }
}

void for_each_seed(const std::function<void(uint64_t)>& scenario) {
  const char* one = std::getenv("TROUPE_SEED");
  const char* many = std::getenv("TROUPE_SEEDS");
  const uint64_t first = one != nullptr ? std::stoull(one) : 1;
  const uint64_t count = one != nullptr ? 1 : many != nullptr ? std::stoull(many) : 200;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    INFO("TROUPE_SEED=", seed);
    scenario(seed);
  }
}

// Submits the workflows, and runs again what failed.
std::vector<std::map<std::string, std::string>> play(Cluster& cluster, const std::vector<std::string>& workflows) {
  std::vector<std::string> runs;
  runs.reserve(workflows.size());
  for (const std::string& workflow : workflows) runs.push_back(cluster.submit(workflow));
  std::vector<std::map<std::string, std::string>> results;
  for (const std::string& run : runs) {
    results.push_back(statuses(cluster.wait(run)));
    if (cluster.rerun(run)) results.push_back(statuses(cluster.wait(run)));
  }
  return results;
}

std::vector<std::string> plain_workload(uint64_t seed) {
  World world(seed);
  return {random_workflow(world, true), random_workflow(world, true), random_workflow(world, true)};
}

TEST_CASE("under crashes, failed commits and a bad wire, the same steps run once each with the same results") {
  for_each_seed([](uint64_t seed) {
    Cluster calm(seed, kSlots);
    Cluster stormy(seed, kSlots);
    stormy.faults = kStorm;
    REQUIRE(play(stormy, plain_workload(seed)) == play(calm, plain_workload(seed)));
    REQUIRE(executed_steps(stormy) == executed_steps(calm));
    check_safety(stormy);
    stormy.faults = {};
    check_nothing_is_left(stormy);
  });
}

TEST_CASE("with cancels, groups, timeouts and re-runs at any moment, all work ends once the faults do") {
  for_each_seed([](uint64_t seed) {
    Cluster cluster(seed, kSlots);
    World& world = cluster.world;
    cluster.faults = kStorm;
    std::vector<std::string> runs;
    for (int event = 0; event < 12; ++event) {
      if (runs.empty() || world.chance(0.4)) runs.push_back(cluster.submit(random_workflow(world, false)));
      const std::string run = runs[world.pick(runs.size())];
      if (world.chance(0.3)) cluster.cancel(run, world.chance(0.3));
      if (world.chance(0.3)) std::ignore = cluster.rerun(run, world.chance(0.3));
      if (world.chance(0.1)) cluster.keeper.failing_opens = 1 + world.pick(4);
      cluster.run_for(entity::Duration(world.pick(world.chance(0.5) ? 3'000 : 3'000'000)));
    }
    cluster.faults = {};
    for (const std::string& run : runs) check_counts(cluster.wait(run));
    check_safety(cluster);
    check_nothing_is_left(cluster);
  });
}

TEST_CASE("once the cluster is quiet, no job that could run waits beside a free slot") {
  for_each_seed([](uint64_t seed) {
    Cluster cluster(seed, kSlots);
    cluster.faults = kStorm;
    std::vector<std::string> runs;
    for (size_t i = 0, count = 1 + cluster.world.pick(7); i < count; ++i) {
      const auto* label = one_of(cluster.world, {"linux", "ubuntu-latest", "gpu"});
      runs.push_back(
          cluster.submit(fmt::format("on: push\njobs: {{j: {{runs-on: {}, steps: [run: sleep 9000]}}}}", label)));
      if (cluster.world.chance(0.3)) cluster.cancel(runs[cluster.world.pick(runs.size())]);
    }
    cluster.faults = {};
    cluster.run_for(30s);

    uint32_t running = 0;
    uint32_t runnable = 0;
    for (const std::string& run : runs) {
      const v1::Job job = cluster.status(run).jobs(0);
      running += job.status() == v1::STATUS_RUNNING ? 1 : 0;
      runnable += job.status() == v1::STATUS_QUEUED && job.labels(0) != "gpu" ? 1 : 0;
    }
    REQUIRE((running == kSlots || runnable == 0));
  });
}

TEST_CASE("a seed replays exactly") {
  const auto history = [](uint64_t seed) {
    Cluster cluster(seed, kSlots);
    cluster.faults = kStorm;
    play(cluster, plain_workload(1));
    return std::tuple(cluster.world.now, cluster.coordinator.journal.commits, cluster.worker.journal.commits);
  };
  CHECK(history(7) == history(7));
  CHECK(history(7) != history(8));
}

}  // namespace
}  // namespace troupe::sim

// Random workloads in random storms. TROUPE_SEED replays one seed, and TROUPE_SEEDS sets how many are tried.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>
#include <set>

#include "tests/sim/aftermath.hpp"
#include "tests/sim/storm.hpp"
#include "workflows.hpp"

namespace troupe::sim {
namespace {

std::string random_steps(World& world) {
  std::string text = "    steps:\n";
  for (size_t steps = 1 + world.pick(3); steps > 0; --steps) {
    const double seconds = world.one_of({0.0, 0.0, 0.3, 1.0, 2.0});
    text += fmt::format("      - run: sleep {} {}\n", seconds, world.one_of({"", "", "", "chatty", "fail", "flaky"}));
    if (world.chance(0.2)) text += "        if: always()\n";
  }
  return text;
}

// `plain` workflows have one outcome, whatever the order of events.
std::string random_workflow(World& world, bool plain) {
  std::string text = "on: push\n";
  if (!plain && world.chance(0.3)) {
    text += fmt::format("concurrency: {{group: g, cancel-in-progress: {}}}\n", world.chance(0.5));
  }
  text += "jobs:\n";
  for (size_t job = 0, jobs = 1 + world.pick(4); job < jobs; ++job) {
    const char* label = !plain && world.chance(0.1) ? world.one_of({"w1", "w2", "gpu"}) : "linux";
    text += fmt::format("  j{}:\n    runs-on: {}\n", job, label);
    if (job > 0 && world.chance(0.6)) text += fmt::format("    needs: [j{}]\n", world.pick(job));
    if (world.chance(0.2)) text += fmt::format("    if: {}\n", world.one_of({"always()", "failure()", "false"}));
    if (world.chance(0.3)) {
      const bool fail_fast = !plain && world.chance(0.5);
      text += fmt::format("    strategy: {{fail-fast: {}, max-parallel: {}, matrix: {{n: [1, 2, 3]}}}}\n", fail_fast,
                          1 + world.pick(3));
    }
    if (world.chance(0.3)) {
      text += fmt::format("    x-troupe: {{{}}}\n",
                          world.one_of({"retry: 2", "retry: {times: 1, on: [loss, failure]}", "exclude: w2"}));
    }
    if (!plain && world.chance(0.2)) text += "    concurrency: one\n";
    if (!plain && world.chance(0.1)) text += "    timeout-minutes: 0.02\n";
    text += random_steps(world);
  }
  return text;
}

Setup random_setup(uint64_t seed) {
  World world(~seed);
  return {.seed = seed,
          .coordinators = world.one_of<size_t>({1, 3, 3, 5}),
          .workers = 1 + world.pick(3),
          .slots = static_cast<uint32_t>(1 + world.pick(3))};
}

struct Results {
  std::vector<Words> runs;
  std::multiset<std::string> steps;
  bool operator==(const Results&) const = default;
};

// Submits three plain workflows, and runs again what failed.
Results play_plain(Simulation& cluster, const std::function<void()>& heal) {
  World dice(cluster.setup.seed);
  std::vector<std::string> runs(3);
  for (std::string& run : runs) run = cluster.submit(random_workflow(dice, true));

  Results results;
  for (const std::string& run : runs) {
    // A storm that has died down may have left the cluster paused.
    for (int seconds = 0; cluster.status(run).run().ended_unix_ms() == 0 && seconds <= 60; ++seconds) {
      seconds < 60 ? cluster.run_for(1s) : heal();
    }
    results.runs.push_back(statuses(cluster.wait(run)));
    std::ignore = cluster.rerun(run);
  }
  heal();
  for (const std::string& run : runs) results.runs.push_back(statuses(cluster.wait(run)));
  for (const Worker& worker : cluster.workers) {
    for (const FakeKeeper::Execution& step : worker.keeper.executions) results.steps.insert(step.job);
  }
  return results;
}

void weather_harmless_storm(Simulation& cluster) {
  Storm storm(cluster, Storm::Force::harmless, 1min);
  const Results results = play_plain(cluster, [&] { storm.heal(); });
  check_all_work_ends(cluster);
  check_nothing_is_left(cluster);

  Simulation calm({.seed = cluster.setup.seed, .slots = 8});
  require(results == play_plain(calm, [] {}), "the results differ from those of a calm run");
}

// Faults outlast these.
Setup impatient_setup(uint64_t seed) {
  Setup setup = random_setup(seed);
  setup.settings.set_lost_link_grace_ms(4000);
  setup.settings.set_offer_timeout_ms(2000);
  setup.settings.set_spawn_window_ms(5000);
  setup.settings.set_unmatched_timeout_ms(10'000);
  return setup;
}

void cancel_endless_runs(Simulation& cluster) {
  v1::ListRunsRequest request;
  request.set_page_size(1000);
  const auto list = cluster.ask<v1::ListRunsResponse>(actors::catalog_address(), request);
  for (const v1::Run& run : list.runs()) {
    if (run.workflow() == "endless") cluster.cancel(run.id());
  }
}

void weather_harmful_storm(Simulation& cluster) {
  World& world = cluster.world;
  Storm storm(cluster, Storm::Force::harmful, 1min);
  std::vector<std::string> runs;
  for (int event = 0; event < 12; ++event) {
    if (runs.empty() || world.chance(0.5)) runs.push_back(cluster.submit(random_workflow(world, false)));
    if (world.chance(0.1)) cluster.submit(workflow(job("a", "sleep 90000"), "name: endless"));
    const std::string run = runs[world.pick(runs.size())];
    if (world.chance(0.3)) std::ignore = cluster.rerun(run, world.chance(0.3));
    cluster.run_for(world.up_to(world.one_of<Duration>({3ms, 4s})));
  }
  storm.heal();
  check_no_slot_idles(cluster);
  cancel_endless_runs(cluster);
  check_all_work_ends(cluster);
  check_nothing_is_left(cluster);
}

// The rule that was broken, or nothing.
std::string violation(Simulation& cluster, const std::function<void(Simulation&)>& scenario) try {
  scenario(cluster);
  return "";
} catch (const Violation& broken) {
  return broken.what();
}

void for_each_seed(Setup (&setup)(uint64_t), void (&scenario)(Simulation&)) {
  const char* one = std::getenv("TROUPE_SEED");
  const char* many = std::getenv("TROUPE_SEEDS");
  const uint64_t first = one != nullptr ? std::stoull(one) : 1;
  const uint64_t count = one != nullptr ? 1 : many != nullptr ? std::stoull(many) : 200;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    INFO("TROUPE_SEED=", seed);
    Simulation cluster(setup(seed));
    CHECK(violation(cluster, scenario) == "");
  }
}

TEST_CASE("under faults shorter than the grace, the same steps run once each with the same results") {
  for_each_seed(random_setup, weather_harmless_storm);
}

TEST_CASE("under any faults no rule is broken, and once they end all work does and nothing is left") {
  for_each_seed(impatient_setup, weather_harmful_storm);
}

TEST_CASE("a seed replays exactly") {
  const auto history = [](uint64_t seed) {
    Simulation cluster(impatient_setup(seed));
    weather_harmful_storm(cluster);
    return std::tuple(cluster.world.now, cluster.world.random(), cluster.leader().store.digest());
  };
  for (uint64_t seed = 1; seed <= 5; ++seed) CHECK(history(seed) == history(seed));
  CHECK(history(7) != history(8));
}

// Whether one of the first seeds shows that this rule is broken.
bool caught(std::string_view rule, const std::function<void(Simulation&)>& sabotage,
            const std::function<void(entity::Kind&)>& tamper = nullptr) {
  for (uint64_t seed = 1; seed <= 100; ++seed) {
    Simulation cluster({.seed = seed, .coordinators = 3, .workers = 2, .slots = 2, .tamper = tamper});
    sabotage(cluster);
    if (violation(cluster, weather_harmless_storm).starts_with(rule)) return true;
  }
  return false;
}

TEST_CASE("a broken fence is caught") {
  const auto compare_nothing = [](Simulation& cluster) { cluster.quorum().log.broken_fence = true; };
  CHECK(caught("a deposed leader answered", compare_nothing));
  CHECK(caught("replicas disagree", compare_nothing));
}

TEST_CASE("broken request ids are caught") {
  CHECK(caught("a job ran more often than it may", [](Simulation& cluster) { cluster.client.broken_ids = true; }));
}

TEST_CASE("a link that takes a repeated parcel for a new one is caught") {
  static decltype(entity::Kind::Handler::call) real = nullptr;
  const auto tamper = [](entity::Kind& kind) {
    if (kind.name != "link") return;
    real = std::exchange(kind.handlers[v1::Frame::descriptor()].call, [](auto& link, const auto& message, auto& turn) {
      const auto& frame = static_cast<const v1::Frame&>(message);
      v1::Session& session = *static_cast<v1::LinkState&>(link.state()).mutable_session();
      const uint64_t received = session.received();
      if (!frame.parcels().empty()) session.set_received(std::min(received, frame.first() - 1));
      real(link, frame, turn);
      session.set_received(std::max(received, session.received()));
    });
  };
  CHECK(caught("left on w", [](Simulation&) {}, tamper));

  Simulation cluster({.tamper = tamper});
  cluster.network.meddle = [](const v1::Frame&) { return std::vector<Duration>{0s, 3s}; };
  cluster.submit(one_job("ok"));
  CHECK(violation(cluster, [](Simulation& echoing) { echoing.run_for(5s); }).starts_with("a step started twice"));
}

}  // namespace
}  // namespace troupe::sim

// Logs expire, then runs, and nothing of them stays.
#include <doctest/doctest.h>

#include "actors/blobs/blob_index.hpp"
#include "tests/sim/aftermath.hpp"
#include "workflows.hpp"

namespace troupe::sim {
namespace {

using Blobs = std::set<std::string>;

Setup keeping(std::chrono::milliseconds logs, std::chrono::milliseconds runs) {
  Setup setup{.slots = 4};
  setup.settings.set_log_retention_ms(logs.count());
  setup.settings.set_run_retention_ms(runs.count());
  return setup;
}

v1::Origin with_snapshot() {
  storage::BlobStore::Draft draft(Cluster::blobs());
  draft.append("a work tree");
  v1::Origin origin;
  origin.set_snapshot(draft.finish());
  return origin;
}

Blobs held(Simulation& cluster) {
  const std::vector<std::string> names = actors::held_blobs(cluster.leader().store, "");
  return {names.begin(), names.end()};
}

bool exists(Simulation& cluster, const std::string& run) {
  return cluster.call(actors::run_address(run), v1::GetRunRequest()).has_value();
}

void check_no_run_is_left(Simulation& cluster) {
  using namespace std::string_literals;
  for (const std::string& prefix : {"erun/"s, "rrun/"s, "ejob/"s, "rjob/"s, "rblobs/"s, "rcatalog/runs\0runs"s,
                                    "rcatalog/runs\0with"s, "tcatalog/"s}) {
    CHECK_MESSAGE(cluster.leader().store.scan(storage::Range::starting_with(prefix), 1).empty(), prefix);
  }
  check_nothing_is_left(cluster);
}

TEST_CASE("a run's logs expire first and the run later, each counted from its end") {
  Simulation cluster(keeping(10min, 30min));
  const v1::Origin origin = with_snapshot();
  const std::string run = cluster.submit(one_job("sleep 3000 chatty"), origin);
  cluster.wait(run);
  cluster.run_for(9min);
  CHECK(held(cluster) == Blobs{"1@w1", origin.snapshot()});

  cluster.run_for(2min);
  CHECK(held(cluster) == Blobs{origin.snapshot()});
  CHECK_FALSE(cluster.log(run).location().has_blob());
  CHECK(cluster.log(run).location().epilogue(0).data() == "The log has expired.\n");
  cluster.run_for(18min);
  CHECK(cluster.job(run).status() == v1::STATUS_SUCCESS);

  cluster.run_for(2min);
  CHECK_FALSE(exists(cluster, run));
  CHECK_FALSE(cluster.rerun(run, true));
  check_no_run_is_left(cluster);
}

TEST_CASE("a snapshot is held until the last run that names it has expired") {
  Simulation cluster(keeping(10min, 10min));
  const v1::Origin origin = with_snapshot();
  cluster.submit(one_job("ok"), origin);
  cluster.submit(one_job("sleep 300"), origin);
  cluster.run_for(11min);
  CHECK(held(cluster) == Blobs{origin.snapshot()});
  cluster.run_for(5min);
  check_no_run_is_left(cluster);
}

TEST_CASE("a re-run starts retention anew, and the jobs and logs of every attempt go in the end") {
  Simulation cluster(keeping(10min, 30min));
  // The matrix has three legs in the first attempt and one in the second.
  const std::string run =
      cluster.submit(one_job("chatty fail",
                             "x-troupe: {retry: {times: 1, on: failure}}, strategy: {fail-fast: false, matrix: "
                             "{n: \"${{ fromJSON(github.run_attempt == 1 && '[1, 2, 3]' || '[1]') }}\"}}"));
  cluster.run_for(9min);
  REQUIRE(cluster.rerun(run, true));
  cluster.run_for(9min);
  CHECK(held(cluster).size() == 8);
  cluster.run_for(2min);
  CHECK(held(cluster).empty());
  cluster.run_for(18min);
  CHECK(exists(cluster, run));
  cluster.run_for(2min);
  check_no_run_is_left(cluster);
}

TEST_CASE("a shorter retention applies at once to the runs that have ended") {
  Simulation cluster({.slots = 4});
  for (int i = 0; i < 100; ++i) cluster.submit(one_job("chatty"));
  cluster.run_for(10min);
  CHECK(held(cluster).size() == 100);
  v1::UpdateSettingsRequest update;
  update.mutable_set()->set_run_retention_ms(60'000);
  cluster.ask<v1::VersionedSettings>(actors::cluster_address(), update);
  cluster.run_for(1s);
  check_no_run_is_left(cluster);
}

TEST_CASE("a run of 3,000 jobs expires in pages, across crashes") {
  std::string jobs = job("legs", "chatty", "strategy: {matrix: {n: " + numbers(2400) + "}}");
  for (int i = 0; i < 600; ++i) jobs += job(fmt::format("j{}", i), "ok");
  Simulation cluster(keeping(10min, 20min));
  REQUIRE(cluster.wait(cluster.submit(workflow(jobs))).run().counts().success() == 3000);
  cluster.run_for(9min);
  cluster.faults.crash = 0.001;
  cluster.run_for(2min);
  // Only the plan's later pages.
  CHECK(held(cluster).size() == 1);
  cluster.faults = {};
  cluster.run_for(8min);
  cluster.faults.crash = 0.001;
  cluster.run_for(2min);
  cluster.faults = {};
  check_no_run_is_left(cluster);
}

}  // namespace
}  // namespace troupe::sim

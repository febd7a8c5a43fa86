// What runs, jobs, groups and the scheduler decide, on virtual time.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>

#include "tests/sim/simulation.hpp"
#include "workflows.hpp"

namespace troupe::sim {
namespace {

TEST_CASE("status functions see the results of all ancestors") {
  const std::map<std::string, std::array<const char*, 4>> table{
      // The need's script or condition, and then: no if, failure(), always(), !cancelled().
      {job("a", "ok"), {"success", "skipped", "success", "success"}},
      {job("a", "fail"), {"skipped", "success", "success", "success"}},
      {job("a", "ok", "if: false"), {"skipped", "skipped", "success", "success"}},
      {job("a", "fail", "continue-on-error: true"), {"success", "skipped", "success", "success"}},
      {job("a", "sleep 999", "timeout-minutes: 1"), {"skipped", "skipped", "success", "success"}},
  };
  for (const auto& row : table) {
    INFO(row.first);
    Simulation cluster({.slots = 4});
    Words got = statuses(cluster.wait(cluster.submit(workflow(
        row.first + job("plain", "ok", "needs: a") + job("failure", "ok", "needs: a, if: 'failure()'") +
        job("always", "ok", "needs: a, if: 'always()'") + job("live", "ok", "needs: a, if: '!cancelled()'")))));
    CHECK(got["plain"] == row.second[0]);
    CHECK(got["failure"] == row.second[1]);
    CHECK(got["always"] == row.second[2]);
    CHECK(got["live"] == row.second[3]);
  }
}

TEST_CASE("a skip reaches past an always() job, and the reason names where it began") {
  Simulation cluster({.slots = 4});
  const auto run = cluster.wait(cluster.submit(workflow(
      job("a", "ok", "if: false") + job("b", "ok", "needs: a, if: \"always() && needs.a.result == 'skipped'\"") +
      job("c", "ok", "needs: b"))));
  CHECK(statuses(run) == Words{{"a", "skipped"}, {"b", "success"}, {"c", "skipped"}});
  CHECK(job_named(run, "c").reason() == "the job 'a' was skipped");
  CHECK(run.run().status() == v1::STATUS_SUCCESS);
}

TEST_CASE("an if that cannot be evaluated fails its job with the position, and dependants resolve") {
  Simulation cluster({.slots = 4});
  const auto run = cluster.wait(
      cluster.submit(workflow(job("a", "ok", "if: \"fromJSON('{')\"") + job("b", "ok", "needs: a, if: 'failure()'"))));
  CHECK(statuses(run) == Words{{"a", "failure"}, {"b", "success"}});
  CHECK(job_named(run, "a").reason().starts_with("workflow.yml:4:"));
}

TEST_CASE("of the legs that set an output the last in the matrix wins, whichever ends first") {
  Simulation cluster({.slots = 4});
  const auto run = cluster.wait(cluster.submit(
      workflow(job("a", "sleep ${{ matrix.wait }}",
                   "outputs: {x: '${{ matrix.x }}'}, "
                   "strategy: {matrix: {include: [{wait: 9, x: first}, {wait: 1, x: second}, {wait: 20, x: ''}]}}") +
               job("b", "ok", "needs: a, name: '${{ needs.a.outputs.x }}'"))));
  CHECK(statuses(run).contains("second"));
}

TEST_CASE("every waiting job says what it waits for") {
  Simulation cluster;
  const std::string holder = cluster.submit(workflow(job("a", "sleep 100", "concurrency: deploy")));
  cluster.run_for(1s);
  const std::string id = cluster.submit(workflow(job("full", "ok") + job("later", "ok", "needs: full") +
                                                 job("grouped", "ok", "concurrency: DEPLOY") +
                                                 job("m", "ok", "strategy: {max-parallel: 1, matrix: {n: [1, 2]}}") +
                                                 "  odd: {runs-on: [linux, gpu], steps: [run: ok]}\n"));
  cluster.run_for(1s);
  const auto run = cluster.status(id);
  CHECK(cluster.waiting_reason(job_named(run, "full")) == "waiting for capacity: w1 has 1 of 1 slots in use");
  CHECK(job_named(run, "later").waiting_reason() == "needs 'full'");
  CHECK(job_named(run, "grouped").waiting_reason().ends_with("is held by job 'a' of run " + holder));
  CHECK(job_named(run, "m (2)").waiting_reason() == "max-parallel of 'm' is 1");
  CHECK(cluster.waiting_reason(job_named(run, "odd")).ends_with("w1 lacks the label 'gpu'"));
}

TEST_CASE("a job that no node matches fails after ten minutes, unless such a node comes") {
  Simulation cluster;
  const std::string doomed = cluster.submit(workflow("  a: {runs-on: tpu, steps: [run: ok]}\n"));
  const std::string saved = cluster.submit(workflow("  a: {runs-on: GPU, steps: [run: ok]}\n"));
  cluster.run_for(9min);
  CHECK(cluster.status(doomed).run().status() == v1::STATUS_QUEUED);

  v1::Capacity capacity;
  capacity.set_slots(1);
  capacity.add_labels("gpu");
  cluster.worker().set_capacity(capacity);
  cluster.run_for(2min);
  CHECK(cluster.status(saved).run().status() == v1::STATUS_SUCCESS);
  CHECK(cluster.status(doomed).jobs(0).reason().contains("lacks the label 'tpu'"));
}

TEST_CASE("an agent is tried three times before its job fails with the error") {
  for (const size_t failures : {2, 3}) {
    Simulation cluster;
    cluster.worker().keeper.failing_opens = failures;
    const auto run = cluster.wait(cluster.submit(workflow(job("a", "ok"))));
    CHECK(run.jobs(0).reason() == (failures == 3 ? "w1 could not make an agent: no space left" : ""));
  }
}

TEST_CASE("a group holds one run and keeps only the newest waiting, or with queue: max all of them") {
  const std::map<std::string, std::vector<v1::Status>> table{
      {"concurrency: g", {v1::STATUS_SUCCESS, v1::STATUS_CANCELLED, v1::STATUS_SUCCESS}},
      {"concurrency: {group: g, cancel-in-progress: true}",
       {v1::STATUS_CANCELLED, v1::STATUS_CANCELLED, v1::STATUS_SUCCESS}},
      {"concurrency: {group: g, queue: max}", {v1::STATUS_SUCCESS, v1::STATUS_SUCCESS, v1::STATUS_SUCCESS}},
  };
  for (const auto& [header, expected] : table) {
    Simulation cluster({.slots = 4});
    std::vector<std::string> runs;
    for (int i = 0; i < 3; ++i, cluster.run_for(1s))
      runs.push_back(cluster.submit(workflow(job("a", "sleep 10"), header)));
    for (int i = 0; i < 3; ++i) CHECK(cluster.wait(runs[i]).run().status() == expected[i]);

    entity::Duration free_at{};
    for (const auto& execution : cluster.worker().keeper.executions) {
      CHECK(execution.began >= std::exchange(free_at, execution.ends));
    }
  }
}

TEST_CASE("a job that asks for its own run's group fails and does not hang") {
  Simulation cluster;
  const auto run = cluster.wait(cluster.submit(workflow(job("a", "ok", "concurrency: g"), "concurrency: g")));
  CHECK(run.jobs(0).reason().contains("its own run holds"));
}

TEST_CASE("cancel spares always() jobs, and force does not") {
  for (const bool force : {false, true}) {
    Simulation cluster({.slots = 4});
    const std::string id =
        cluster.submit(workflow(job("a", "sleep 100") + job("b", "sleep 100", "if: 'always()'") +
                                job("c", "ok", "needs: a, if: 'cancelled()'") + job("d", "ok", "needs: a")));
    cluster.run_for(1s);
    cluster.cancel(id, force);
    const auto run = cluster.wait(id);
    const std::string spared = force ? "cancelled" : "success";
    CHECK(statuses(run) == Words{{"a", "cancelled"}, {"b", spared}, {"c", spared}, {"d", "cancelled"}});
    CHECK(run.run().status() == v1::STATUS_CANCELLED);
  }
}

TEST_CASE("cancel ends a job in any state within the lease, even if its keeper never answers again") {
  for (uint64_t steps = 0; steps < 150; ++steps) {
    Simulation cluster({.seed = steps});
    const std::string id = cluster.submit(workflow(job("a", "sleep 9000") + job("b", "sleep 9000")));
    for (uint64_t i = 0; i < steps; ++i) cluster.step(cluster.world.now + 10ms);
    cluster.worker().keeper.hang(FakeKeeper::Hang::everything);
    cluster.cancel(id);
    cluster.run_for(121s);
    REQUIRE(cluster.status(id).run().status() == v1::STATUS_CANCELLED);
  }
}

TEST_CASE("a re-run repeats the legs that failed and what needs them, and keeps the rest") {
  Simulation cluster({.slots = 4});
  const std::string id =
      cluster.submit(workflow(job("a", "${{ matrix.do }}", "strategy: {fail-fast: false, matrix: {do: [ok, flaky]}}") +
                              job("b", "ok") + job("c", "ok", "needs: [a, b]")));
  CHECK_FALSE(cluster.rerun(id));
  CHECK(cluster.wait(id).run().status() == v1::STATUS_FAILURE);
  REQUIRE(cluster.rerun(id));
  const auto run = cluster.wait(id);
  CHECK(run.run().status() == v1::STATUS_SUCCESS);
  for (const auto& [name, attempt] :
       std::map<std::string, uint32_t>{{"a (ok)", 1}, {"a (flaky)", 2}, {"b", 1}, {"c", 2}}) {
    CHECK(job_named(run, name).run_attempt() == attempt);
  }
  CHECK(cluster.worker().keeper.executions.size() == 5);
}

TEST_CASE("a re-run skips a failed job whose if no longer holds") {
  Simulation cluster;
  const std::string id = cluster.submit(workflow(job("a", "fail", "if: github.run_attempt == 1")));
  CHECK(cluster.wait(id).run().status() == v1::STATUS_FAILURE);
  REQUIRE(cluster.rerun(id));
  CHECK(statuses(cluster.wait(id)) == Words{{"a", "skipped"}});
  CHECK(cluster.status(id).run().status() == v1::STATUS_SUCCESS);
}

TEST_CASE("a leg that no node can run does not set off fail-fast") {
  Simulation cluster;
  const auto run = cluster.wait(cluster.submit(workflow(
      "  a: {runs-on: '${{ matrix.os }}', strategy: {matrix: {os: [linux, windows]}}, steps: [run: sleep 900]}\n")));
  CHECK(statuses(run) == Words{{"a (linux)", "success"}, {"a (windows)", "failure"}});
}

TEST_CASE("jobs with many different long labels all run") {
  std::string labels;
  for (int i = 0; i < 99; ++i) labels += fmt::format("'ubuntu-{:0200}-${{{{ matrix.n }}}}', ", i);
  Simulation cluster({.slots = 2});
  const auto run = cluster.wait(
      cluster.submit(workflow("  a: {runs-on: [" + labels + "linux], strategy: {matrix: {n: " + numbers(300) +
                              "}}, steps: [run: sleep 9]}\n")));
  CHECK(run.run().counts().success() == 300);
}

TEST_CASE("a matrix value may nest as deep as fromJSON allows") {
  const std::string deep = std::string(200, '[') + std::string(200, ']');
  Simulation cluster;
  const auto run = cluster.wait(
      cluster.submit(workflow(job("a", "ok", "strategy: {matrix: {v: [{k: \"${{ fromJSON('" + deep + "') }}\"}]}}"))));
  CHECK(run.run().status() == v1::STATUS_SUCCESS);
}

TEST_CASE("jobs that were offered ahead keep their order when a long job takes the slot") {
  Simulation cluster;
  for (const char* script : {"sleep 5", "ok", "ok", "sleep 60", "ok", "ok", "ok", "ok", "ok"}) {
    cluster.submit(workflow(job("a", script)));
    cluster.run_for(100ms);
  }
  cluster.run_for(2min);
  const auto& executions = cluster.worker().keeper.executions;
  REQUIRE(executions.size() == 9);
  CHECK(std::ranges::is_sorted(executions, {}, &FakeKeeper::Execution::job));
  // Each refused offer took a number of its own.
  CHECK(executions.back().offer > 9);
}

TEST_CASE("one run's queue does not hold back another run's job") {
  Simulation cluster;
  cluster.submit(workflow(job("many", "sleep 10", "strategy: {matrix: {n: " + numbers(300) + "}}")));
  cluster.run_for(25s);
  const std::string one = cluster.submit(workflow(job("one", "ok")));
  cluster.run_for(25s);
  CHECK(cluster.status(one).run().status() == v1::STATUS_SUCCESS);
}

TEST_CASE("wide, deep and gathering graphs go through in pages, across crashes") {
  constexpr int kJobs = 3000;
  std::string jobs = job("j0", "fail");
  std::string all = "j0";
  for (int i = 1; i < kJobs; ++i) {
    jobs += job(fmt::format("j{}", i), "ok", fmt::format("needs: j{}", i % 2 == 0 ? 0 : std::max(i - 2, 0)));
    all += fmt::format(", j{}", i);
  }
  jobs += job("last", "ok", "if: \"failure() && needs.j2999.result == 'skipped'\", needs: [" + all + "]");

  Simulation cluster({.slots = 4});
  cluster.faults.crash = 0.01;
  const auto run = cluster.wait(cluster.submit(workflow(jobs)));
  CHECK(run.run().counts().skipped() == kJobs - 1);
  CHECK(job_named(run, "last").status() == v1::STATUS_SUCCESS);
}

TEST_CASE("dropping any one dead letter ends the run and frees its slot") {
  // Each of these throws the first time that an entity of the kind gets it.
  const std::vector<std::pair<std::string, std::string>> faults{
      {"job", "CreateJob"},        {"scheduler", "PlaceJob"},    {"peer", "Offer"},
      {"scaler", "Offer"},         {"agent", "Offer"},           {"agent", "Sandbox"},
      {"link", "AgentReady"},      {"scheduler", "AgentReady"},  {"job", "AgentReserved"},
      {"run", "JobPlaced"},        {"job", "Assignment"},        {"peer", "StartAttempt"},
      {"agent", "StartAttempt"},   {"attempt", "CreateAttempt"}, {"attempt", "StepResult"},
      {"job", "StepEnded"},        {"attempt", "AttemptClosed"}, {"link", "AttemptEnded"},
      {"job", "AttemptEnded"},     {"run", "JobEnded"},          {"agent", "AttemptOver"},
      {"scaler", "AgentReleased"}, {"link", "AgentReleased"},    {"scheduler", "AgentReleased"}};
  static decltype(entity::Kind::Handler::call) real = nullptr;
  static bool armed = false;

  for (const auto& fault : faults) {
    INFO(fault.first, " ", fault.second);
    armed = true;
    const auto tamper = [&](entity::Kind& kind) {
      for (auto& [type, handler] : kind.handlers) {
        if (kind.name != fault.first || type->name() != fault.second) continue;
        real = std::exchange(handler.call, [](auto& entity, const auto& message, auto& turn) {
          if (std::exchange(armed, false)) throw std::runtime_error("a bug");
          real(entity, message, turn);
        });
      }
    };
    Simulation cluster({.tamper = tamper});
    const std::string broken = cluster.submit(workflow(job("a", "ok")));
    cluster.run_for(1s);
    Stage& on_worker = cluster.worker().stage;
    entity::Kernel& kernel = (on_worker.kernel().dead_letters().empty() ? cluster.leader().stage : on_worker).kernel();
    REQUIRE(kernel.dead_letters().size() == 1);
    kernel.settle(kernel.dead_letters()[0].letter.number(), entity::Kernel::Verdict::drop, [](auto) {});

    const std::string next = cluster.submit(workflow(job("a", "ok")));
    cluster.run_for(10s);
    CHECK(cluster.status(broken).run().ended_unix_ms() != 0);
    CHECK(cluster.status(next).run().status() == v1::STATUS_SUCCESS);
    CHECK(cluster.worker().keeper.sandboxes.empty());
  }
}

}  // namespace
}  // namespace troupe::sim

#include "tests/sim/aftermath.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace troupe::sim {
namespace {

// `fault` returns what is still wrong, or nothing.
void eventually(Simulation& cluster, const std::function<std::string()>& fault) {
  const Duration limit = cluster.world.now + 15min;
  for (std::string wrong; !(wrong = fault()).empty(); cluster.run_for(1s)) require(cluster.world.now < limit, wrong);
}

std::vector<std::string> listed_runs(Simulation& cluster) {
  v1::ListRunsRequest request;
  request.set_page_size(1000);
  const auto list = cluster.ask<v1::ListRunsResponse>(actors::catalog_address(), request);
  std::vector<std::string> runs;
  for (const v1::Run& run : list.runs()) runs.push_back(run.id());
  return runs;
}

bool has_slot_for(const Worker& worker, const v1::Job& job) {
  const auto offered = [&](const std::string& label) { return label == "linux" || label == worker.name; };
  return std::ranges::all_of(job.labels(), offered) && std::ranges::count(job.exclusions(), worker.name) == 0 &&
         worker.keeper.running().size() < worker.keeper.slots;
}

std::string idle_slot(Simulation& cluster) {
  for (const Worker& worker : cluster.workers) {
    for (const FakeKeeper::Execution& step : worker.keeper.running()) {
      if (step.ends < step.began + 1h) return "short steps go on for ever";
    }
  }
  for (const std::string& run : listed_runs(cluster)) {
    const v1::GetRunResponse status = cluster.status(run);
    for (const v1::Job& job : status.jobs()) {
      if (job.status() != v1::STATUS_QUEUED || job.labels().empty() || !job.waiting_reason().empty()) continue;
      if (std::ranges::any_of(cluster.workers, [&](const Worker& worker) { return has_slot_for(worker, job); })) {
        return fmt::format("{} of run {} waits beside a free slot: {}", job.name(), run, cluster.waiting_reason(job));
      }
    }
  }
  return "";
}

void check_counts(const v1::GetRunResponse& run) {
  const auto count = [&](v1::Status status) { return std::ranges::count(run.jobs(), status, &v1::Job::status); };
  const v1::JobCounts& counts = run.run().counts();
  require(counts.queued() + counts.running() + count(v1::STATUS_QUEUED) + count(v1::STATUS_RUNNING) == 0 &&
              counts.success() == count(v1::STATUS_SUCCESS) && counts.failure() == count(v1::STATUS_FAILURE) &&
              counts.cancelled() == count(v1::STATUS_CANCELLED) && counts.skipped() == count(v1::STATUS_SKIPPED),
          "an ended run's counts are wrong", run.run().id());
}

std::string leftover_key(const storage::Reader& store) {
  for (const char* prefix : {"d", "m", "f", "tjob/", "trun/", "tlink/", "tscaler/", "eagent/", "eattempt/", "egroup/",
                             "rscheduler/", "rpeer/", "rlink/"}) {
    for (storage::Entry& entry : store.scan(storage::Range::starting_with(prefix), 1)) {
      std::ranges::replace_if(entry.key, [](char byte) { return byte < ' '; }, '.');
      return entry.key;
    }
  }
  return "";
}

std::string leftover_on(const Worker& worker) {
  if (std::string key = leftover_key(worker.journal); !key.empty()) return key;
  const auto scaler =
      entity::stored_state<v1::ScalerState>(worker.journal, actors::scaler_address()).value_or(v1::ScalerState());
  if (!scaler.agents().empty() || !scaler.waiting().empty()) return scaler.ShortDebugString();
  if (!worker.keeper.sandboxes.empty()) {
    return "sandbox " + worker.keeper.sandboxes.begin()->first;
  }
  return "";
}

std::string leftover(Simulation& cluster) {
  if (const std::string key = leftover_key(cluster.leader().store); !key.empty()) return "left on the leader: " + key;
  const auto scheduler = cluster.state<v1::SchedulerState>(actors::scheduler_address());
  for (const auto& peer : scheduler.peers()) {
    if (peer.offers() + cluster.state<v1::PeerState>(actors::peer_address(peer.name())).running() > 0) {
      return "slots are still counted on " + peer.name();
    }
  }
  for (const Worker& worker : cluster.workers) {
    if (const std::string left = leftover_on(worker); !left.empty()) return "left on " + worker.name + ": " + left;
  }
  return cluster.quorum().in_step() ? "" : "a replica does not catch up";
}

}  // namespace

void check_no_slot_idles(Simulation& cluster) {
  eventually(cluster, [&] { return idle_slot(cluster); });
}

void check_all_work_ends(Simulation& cluster) {
  for (const auto& [run, submission] : cluster.witness.runs()) {
    require(cluster.status(run).run().origin().sha() == submission, "an acknowledged run is lost", run);
  }
  for (const std::string& run : listed_runs(cluster)) check_counts(cluster.wait(run));
}

void check_nothing_is_left(Simulation& cluster) {
  eventually(cluster, [&] { return leftover(cluster); });
}

}  // namespace troupe::sim

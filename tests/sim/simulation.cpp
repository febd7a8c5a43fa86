#include "tests/sim/simulation.hpp"

#include <algorithm>

#include "actors/run/plan.hpp"
#include "actors/wording.hpp"
#include "proto/node.pb.h"

namespace troupe::sim {

Simulation::Simulation(Setup setup) : Cluster(std::move(setup)) { gather(); }

std::string Simulation::submit(const std::string& workflow, v1::Origin origin) {
  const std::string submission = client.new_id();
  origin.set_sha(submission);
  v1::SubmitRequest request;
  request.set_workflow(workflow);
  *request.mutable_origin() = std::move(origin);
  const auto order = actors::plan_run(request, blobs());
  if (!order) throw std::invalid_argument(order.error().message);
  witness.submitted(*order);

  const auto run = std::make_shared<std::string>();
  tell(actors::catalog_address(), *order, [this, run, submission](const entity::Reply& reply) {
    *run = entity::reply_as<v1::SubmitResponse>(reply).value().run();
    witness.acknowledged(submission, *run);
  });
  run_until([&] { return !run->empty(); }, 10min, "a run's id");
  return *run;
}

void Simulation::cancel(const std::string& run, bool force) {
  v1::CancelRunRequest request;
  request.set_force(force);
  ask<v1::Run>(actors::run_address(run), request);
}

entity::Reply Simulation::rerun(const std::string& run, bool all) {
  v1::RerunRequest request;
  request.set_all(all);
  return call(actors::run_address(run), request);
}

v1::GetRunResponse Simulation::status(const std::string& run) {
  v1::GetRunResponse whole;
  v1::GetRunRequest request;
  do {
    const auto page = ask<v1::GetRunResponse>(actors::run_address(run), request, 1s);
    *whole.mutable_run() = page.run();
    whole.mutable_jobs()->MergeFrom(page.jobs());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return whole;
}

v1::GetRunResponse Simulation::wait(const std::string& run) {
  const Duration limit = world.now + 2h;
  while (ask<v1::Run>(actors::run_address(run), v1::WaitRunRequest(), 2s).ended_unix_ms() == 0) {
    if (world.now > limit) throw Violation("a run does not end: " + status(run).ShortDebugString());
  }
  return status(run);
}

v1::LogPlace Simulation::log(const std::string& run, uint32_t attempt, uint32_t run_attempt) {
  v1::LocateLog request;
  request.set_attempt(attempt);
  return ask<v1::LogPlace>(actors::job_address(run, run_attempt, "1.1"), request);
}

std::string Simulation::waiting_reason(const v1::Job& job) {
  if (!job.waiting_reason().empty()) return job.waiting_reason();
  v1::ExplainWaiting question;
  v1::Demand& demand = *question.add_demands();
  *demand.mutable_labels() = job.labels();
  *demand.mutable_exclusions() = job.exclusions();
  return ask<v1::WaitingReasons>(actors::scheduler_address(), question).reasons(0);
}

void Simulation::join(const std::string& node, v1::Role role) {
  v1::StoreToken token;
  token.set_fingerprint("token " + client.new_id());
  token.mutable_request()->set_role(role);
  v1::ClaimToken claim;
  claim.mutable_admission()->set_name(node);
  claim.mutable_admission()->set_instance_key(instance_key(node));
  claim.mutable_admission()->set_token(token.fingerprint());
  tell(actors::tokens_address(), token, [this, claim](const auto&) { tell(actors::tokens_address(), claim); });
}

void Simulation::drain(const std::string& node, bool drained) {
  v1::DrainPeerRequest request;
  request.set_drained(drained);
  ask<v1::Done>(actors::peer_address(node), request);
}

v1::RemovePeerResponse Simulation::remove(const std::string& node, v1::RemovePeerRequest::Mode mode) {
  v1::RemovePeerRequest request;
  request.set_mode(mode);
  return ask<v1::RemovePeerResponse>(actors::peer_address(node), request);
}

void Simulation::pause(bool paused) {
  v1::PauseClusterRequest request;
  request.set_paused(paused);
  ask<v1::Empty>(actors::cluster_address(), request);
}

void Simulation::gather() {
  // The answer follows whatever the store held undelivered, such as a revocation.
  do {
    ask<v1::ClusterState>(actors::cluster_address(), v1::ReadCluster());
  } while (client.unanswered() > 0 ||
           !leader().store.scan(storage::Range::starting_with(entity::keys::kMessages), 1).empty());

  for (const Coordinator& member : quorum().members) {
    if (!leader().admits(member.name)) join(member.name, v1::ROLE_COORDINATOR);
  }
  for (const Worker& each : workers) {
    if (!leader().admits(each.name)) join(each.name);
  }
  const auto present = [](const auto& peer) { return peer.status().presence() == v1::PeerStatus::PRESENT; };
  for (const Duration limit = world.now + 1min; true; run_for(100ms)) {
    const auto scheduler = state<v1::SchedulerState>(actors::scheduler_address());
    const bool all_present = std::cmp_equal(std::ranges::count_if(scheduler.peers(), present), workers.size());
    if (all_present && client.unanswered() == 0 && quorum().in_step()) return;
    if (world.now > limit) throw Violation("the nodes do not gather: " + scheduler.ShortDebugString());
  }
}

size_t Simulation::steps() const {
  size_t count = 0;
  for (const Worker& each : workers) count += each.keeper.executions.size();
  return count;
}

std::map<std::string, std::string> statuses(const v1::GetRunResponse& run) {
  std::map<std::string, std::string> words;
  for (const v1::Job& job : run.jobs()) words[job.name()] = actors::status_word(job.status());
  return words;
}

const v1::Job& job_named(const v1::GetRunResponse& run, const std::string& name) {
  const auto job = std::ranges::find(run.jobs(), name, &v1::Job::name);
  if (job == run.jobs().end()) throw std::out_of_range("there is no job " + name);
  return *job;
}

}  // namespace troupe::sim

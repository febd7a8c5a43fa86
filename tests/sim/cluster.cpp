#include "tests/sim/cluster.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "actors/addresses.hpp"
#include "actors/kinds.hpp"
#include "actors/run/plan.hpp"
#include "actors/wording.hpp"
#include "proto/link.pb.h"
#include "proto/scheduler.pb.h"

namespace troupe::sim {
namespace {

using namespace std::chrono_literals;
using entity::make_body;

const entity::Address kSimulatedPeer = actors::peer_address("sim");

std::vector<entity::Kind> tampered(std::vector<entity::Kind> kinds, const Cluster::Tamper& tamper) {
  if (tamper) std::ranges::for_each(kinds, tamper);
  return kinds;
}

template <class M>
M as(const entity::Reply& reply) {
  if (!reply) throw std::runtime_error(reply.error().message);
  return dynamic_cast<const M&>(**reply);
}

}  // namespace

Cluster::Cluster(uint64_t seed, uint32_t slots, const Tamper& tamper)
    : world(seed),
      coordinator(world, [tamper] { return tampered(actors::coordinator_kinds({}), tamper); }),
      worker(world, [tamper] { return tampered(actors::worker_kinds(), tamper); }),
      keeper(world) {
  spdlog::set_level(spdlog::level::off);
  actors::add_run_effects(run_effects_, blobs_);
  capacity_.set_slots(slots);
  capacity_.add_labels("linux");
  restart(worker);
}

void Cluster::set_capacity(v1::Capacity capacity) {
  capacity_ = std::move(capacity);
  restart(worker);
}

void Cluster::restart(Machine& machine) {
  machine.restart();
  coordinator.kernel().post(kSimulatedPeer, make_body(v1::LinkConnected()));
  worker.kernel().post(actors::link_address(), make_body(v1::LinkConnected()));
  if (&machine == &worker) worker.kernel().post(actors::scaler_address(), make_body(capacity_));
}

bool Cluster::carry_frame(Machine& from, Machine& to, const entity::Address& end) {
  if (from.frames.empty()) return false;
  const auto frame = from.frames.begin() + (world.chance(faults.late_frame) ? world.pick(from.frames.size()) : 0);
  if (!world.chance(faults.lost_frame)) to.kernel().post(end, *frame);
  if (!world.chance(faults.repeated_frame)) from.frames.erase(frame);
  return true;
}

bool Cluster::work(Machine& machine) {
  if (machine.next_due() > world.now) return machine.take_turn();
  if (world.chance(0.5) && machine.take_turn()) return true;
  if (world.chance(faults.failed_commit)) {
    machine.journal.fault = world.chance(0.5) ? MemoryJournal::Fault::keep_batch : MemoryJournal::Fault::lose_batch;
  }
  if (!machine.advance()) restart(machine);
  machine.journal.fault = MemoryJournal::Fault::none;
  return true;
}

void Cluster::step(entity::Duration limit) {
  if (world.chance(faults.crash)) return restart(world.chance(0.5) ? coordinator : worker);

  const auto load_plan = [this] {
    if (coordinator.effects.empty()) return false;
    const entity::EffectCall call = coordinator.effects.front();
    coordinator.effects.pop_front();
    coordinator.kernel().finish_effect(call, run_effects_.perform(call));
    return true;
  };
  const std::array<std::function<bool()>, 6> actions{
      [this] { return work(coordinator); },
      [this] { return work(worker); },
      [this] { return carry_frame(coordinator, worker, actors::link_address()); },
      [this] { return carry_frame(worker, coordinator, kSimulatedPeer); },
      [this] { return keeper.serve(worker); },
      load_plan};
  const size_t first = world.pick(actions.size());
  for (size_t i = 0; i < actions.size(); ++i) {
    if (!actions[(first + i) % actions.size()]()) continue;
    world.now += 20us;
    return;
  }
  world.now = std::min({coordinator.next_due(), worker.next_due(), keeper.next_due(), limit});
}

void Cluster::run_for(entity::Duration duration) {
  const entity::Duration end = world.now + duration;
  while (world.now < end) step(end);
}

entity::Reply Cluster::call(const entity::Address& to, const entity::Body& request, const std::string& id) {
  while (true) {
    const Machine::Pending pending = coordinator.ask({to, request, id, 1h});
    while (!*pending) step();
    if (**pending || (*pending)->error().code != entity::Refusal::Code::unavailable) return **pending;
  }
}

std::string Cluster::submit(const std::string& workflow) {
  v1::SubmitRequest request;
  request.set_workflow(workflow);
  auto order = actors::plan_run(request, blobs_);
  if (!order) throw std::runtime_error(order.error().message);
  const entity::Body body = make_body(*std::move(order));
  return as<v1::SubmitResponse>(call(actors::catalog_address(), body, std::to_string(++requests_))).run();
}

void Cluster::cancel(const std::string& run, bool force) {
  v1::CancelRunRequest request;
  request.set_force(force);
  as<v1::Run>(call(actors::run_address(run), make_body(request)));
}

entity::Reply Cluster::rerun(const std::string& run, bool all) {
  v1::RerunRequest request;
  request.set_all(all);
  return call(actors::run_address(run), make_body(request), std::to_string(++requests_));
}

v1::GetRunResponse Cluster::status(const std::string& run) {
  v1::GetRunResponse whole;
  v1::GetRunRequest request;
  do {
    const auto page = as<v1::GetRunResponse>(call(actors::run_address(run), make_body(request)));
    *whole.mutable_run() = page.run();
    whole.mutable_jobs()->MergeFrom(page.jobs());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return whole;
}

v1::GetRunResponse Cluster::wait(const std::string& run) {
  const entity::Duration limit = world.now + 24h;
  while (as<v1::Run>(call(actors::run_address(run), make_body(v1::WaitRunRequest()))).ended_unix_ms() == 0) {
    if (world.now > limit) throw std::runtime_error("the run does not end: " + status(run).ShortDebugString());
  }
  return status(run);
}

std::string Cluster::scheduler_reason(const v1::Job& job) {
  v1::ExplainWaiting question;
  *question.add_labels()->mutable_labels() = job.labels();
  return as<v1::WaitingReasons>(call(actors::scheduler_address(), make_body(question))).reasons(0);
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

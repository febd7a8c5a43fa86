#include "tests/sim/witness.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/addresses.hpp"
#include "proto/job.pb.h"
#include "runtime/entity/inspection.hpp"

namespace troupe::sim {

using entity::stored_state;

void Witness::submitted(const v1::CreateRun& order) {
  for (const v1::JobSpec& spec : order.first_page().specs()) {
    retries_[{order.plan().facts().origin().sha(), spec.id()}] = spec.retry().times();
  }
}

void Witness::acknowledged(const std::string& submission, const std::string& run) {
  require(runs_.emplace(run, submission).second, "two submissions got one run id", run);
}

void Witness::step_started(const StepStart& start) {
  const std::string job = fmt::format("{} {} of submission {}", start.spec, start.leg, start.submission);
  require(nodes_.emplace(start.offer, start.node).first->second == start.node, "an attempt started on two nodes", job);
  require(started_steps_.emplace(start.offer, start.step).second, "a step started twice", job);

  std::set<uint64_t>& offers = attempts_[job];
  offers.insert(start.offer);
  const auto attempts = std::ranges::count_if(offers, [&](uint64_t offer) { return remembered(offer); });
  require(attempts <= 1 + retries_[{start.submission, start.spec}], "a job ran more often than it may", job);
}

bool Witness::remembered(uint64_t offer) const {
  return std::ranges::all_of(known_attempts_, [&](const auto& known) {
    return offer > actors::first_number_of(known.first) || known.second.contains(offer);
  });
}

void Witness::term_began(const storage::Reader& store) const {
  const auto catalog = stored_state<v1::CatalogState>(store, actors::catalog_address()).value_or(v1::CatalogState());
  for (const auto& [run, submission] : runs_) {
    require(std::stoull(run) <= catalog.last_run(), "a leader lacks an acknowledged run", run);
  }
}

void Witness::reincarnated(const storage::Reader& store, uint64_t incarnation) {
  std::erase_if(runs_,
                [&](const auto& run) { return !store.get(entity::keys::entity(actors::run_address(run.first))); });

  std::set<uint64_t>& known = known_attempts_[incarnation];
  for (const entity::Address& address : entity::list_entities(store, "job/", "", SIZE_MAX)) {
    const v1::JobState job = stored_state<v1::JobState>(store, address).value();
    if (job.phase() >= v1::JobState::STARTED) known.insert(job.offer());
  }
}

}  // namespace troupe::sim

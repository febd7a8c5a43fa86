#include "actors/peer/attempts.hpp"

#include <fmt/core.h>

#include <set>

#include "actors/addresses.hpp"

namespace troupe::actors {

using entity::from_ordered;

void Attempts::start(const v1::StartAttempt& order) {
  v1::StartedJob started;
  started.set_job(turn_.sender().text());
  if (order.assignment().body().has_secrets()) {
    *started.mutable_grant()->mutable_names() = order.assignment().body().secrets();
    started.mutable_grant()->set_repository(order.assignment().run().origin().repository());
  }
  turn_.put(kStartedJobs, ordered(order.offer()), started);
  state_.set_running(state_.running() + 1);
}

bool Attempts::cancel(const v1::CancelAttempt& request) {
  std::optional<v1::StartedJob> started = running(request.offer());
  if (!started) return false;
  started->mutable_cancel()->MergeFrom(request);
  turn_.put(kStartedJobs, ordered(request.offer()), *started);
  return true;
}

std::optional<v1::StartedJob> Attempts::running(uint64_t offer) const {
  return turn_.find(kStartedJobs, ordered(offer));
}

void Attempts::step_ended(const v1::StepEnded& ended) {
  if (const auto started = running(ended.offer())) turn_.send(Address(started->job()), ended);
}

void Attempts::ended(v1::AttemptEnded ended) {
  const std::optional<v1::StartedJob> started = running(ended.offer());
  if (!started) return;
  turn_.remove(kStartedJobs, ordered(ended.offer()));

  const v1::LogLocation& log = ended.log();
  const bool own_blob = !ended.log_missing() && log.blob() == log_blob(ended.offer(), turn_.self().id());
  if (log.has_spool() || (log.has_blob() && !own_blob)) {
    ended.clear_log();
    ended.set_log_missing(true);
  }
  if (ended.status() != v1::STATUS_SUCCESS && ended.status() != v1::STATUS_CANCELLED) {
    ended.set_status(v1::STATUS_FAILURE);
  }
  state_.set_running(state_.running() - 1);
  turn_.send(Address(started->job()), std::move(ended));
}

void Attempts::lose(uint64_t offer, const std::string& reason) {
  v1::AttemptEnded ended;
  ended.set_offer(offer);
  ended.set_status(v1::STATUS_FAILURE);
  ended.set_reason(reason);
  ended.set_lost(true);
  ended.set_log_missing(true);
  this->ended(std::move(ended));
}

void Attempts::lose_all(const std::string& reason) {
  for (const auto& row : all()) lose(from_ordered(row.key), reason);
}

v1::BeginSession Attempts::desired() const {
  v1::BeginSession begin;
  begin.set_session(state_.session().id());
  for (const auto& row : all()) begin.add_kept(from_ordered(row.key));
  return begin;
}

std::vector<v1::CancelAttempt> Attempts::cancels() const {
  std::vector<v1::CancelAttempt> requests;
  for (const auto& [key, started] : all()) {
    if (started.has_cancel()) requests.push_back(started.cancel());
  }
  return requests;
}

void Attempts::reconcile(const v1::Inventory& inventory) {
  const std::set<uint64_t> held(inventory.offers().begin(), inventory.offers().end());
  const std::string reason = fmt::format("its node {} no longer has it, so its outcome is unknown", turn_.self().id());
  for (const auto& [key, started] : all()) {
    if (!held.contains(from_ordered(key))) lose(from_ordered(key), reason);
  }
}

}  // namespace troupe::actors

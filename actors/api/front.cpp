#include "actors/api/front.hpp"

#include <fmt/core.h>

namespace troupe::actors {
namespace {

using namespace std::chrono_literals;
using entity::Refusal;

constexpr auto kLeaderPatience = 2s;
constexpr auto kErrandRetryInterval = 50ms;
constexpr size_t kMaxWaitingErrands = 10'000;

}  // namespace

struct Front::Errand {
  const Desk::Service& service;
  entity::Body request;
  v1::Identity caller;
  Respond respond;
  std::optional<std::chrono::steady_clock::time_point> deadline;
};

Front::Front(const Desk& desk, const Leadership& leadership, const Membership& membership)
    : desk_(desk),
      leadership_(leadership),
      membership_(membership),
      routine_("requests", [this] { return retry_waiting(); }) {
  routine_.start();
}

void Front::call(entity::Body request, const v1::Identity& caller, Respond respond, bool forwarded) {
  const auto service = desk_.find(*request, caller);
  if (!service) return respond(std::unexpected(service.error()));
  if (closed_) return respond(refusal(Refusal::Code::unavailable, "the node is stopping"));
  if (forwarded && !leadership_.kernel()) return respond(not_leading());
  if (forwarded || (*service)->place == Desk::At::here) return (*service)->serve(request, caller, std::move(respond));
  dispatch(std::make_shared<Errand>(**service, std::move(request), caller, std::move(respond)));
}

void Front::call(entity::Body request, Respond respond) {
  v1::Identity self;
  self.set_rank(v1::Identity::COORDINATOR);
  self.set_name(membership_.name());
  call(std::move(request), self, std::move(respond));
}

Reply Front::await(entity::Body request) {
  return await_reply([&](Respond respond) { call(std::move(request), std::move(respond)); });
}

void Front::dispatch(const std::shared_ptr<Errand>& errand) {
  const auto began = std::chrono::steady_clock::now();
  const auto settle = [this, errand, began](Reply reply) {
    if (reply || reply.error().code != Refusal::Code::unavailable) return errand->respond(std::move(reply));
    // A request that waited long for its answer had a leader meanwhile.
    if (std::chrono::steady_clock::now() > began + 2 * kLeaderPatience) errand->deadline.reset();
    postpone(errand);
  };
  if (leadership_.kernel()) return errand->service.serve(errand->request, errand->caller, settle);

  std::unique_lock lock(mutex_);
  const std::optional<Membership::Contact> leader = membership_.contact(leader_);
  if (leader) return leader->control->forward(*errand->request, errand->caller, settle);
  lock.unlock();
  postpone(errand);
}

void Front::postpone(const std::shared_ptr<Errand>& errand) {
  const auto now = std::chrono::steady_clock::now();
  if (!errand->deadline) errand->deadline = now + kLeaderPatience;
  std::unique_lock lock(mutex_);
  const bool closed = closed_;
  if (!closed && now < *errand->deadline && waiting_.size() < kMaxWaitingErrands) {
    waiting_.push_back(errand);
    if (!std::exchange(retrying_, true)) routine_.poke();
    return;
  }
  lock.unlock();

  if (closed) return errand->respond(refusal(Refusal::Code::unavailable, "the node is stopping"));
  if (errand->service.place == Desk::At::leader_or_here) {
    return errand->service.serve(errand->request, errand->caller, errand->respond);
  }
  errand->respond(refusal(Refusal::Code::unavailable,
                          fmt::format("no leader: {} cannot reach a majority of the coordinators; running jobs go on, "
                                      "and `troupe cluster status` shows who is missing",
                                      membership_.name())));
}

entity::Duration Front::retry_waiting() {
  std::vector<std::shared_ptr<Errand>> errands;
  {
    const std::scoped_lock lock(mutex_);
    errands.swap(waiting_);
    retrying_ = !errands.empty();
  }
  for (const auto& errand : errands) dispatch(errand);
  return errands.empty() ? entity::Duration(1h) : kErrandRetryInterval;
}

void Front::set_leader(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const std::optional<Membership::Contact> former = leader_ == name ? std::nullopt : membership_.contact(leader_);
  if (former) former->control->recall_forwarded();
  leader_ = name;
  routine_.poke();
}

void Front::close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  set_leader("");
  routine_.stop();
  retry_waiting();
}

}  // namespace troupe::actors

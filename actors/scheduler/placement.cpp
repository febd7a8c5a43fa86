#include "actors/scheduler/placement.hpp"

#include <fmt/format.h>

#include <utility>

#include "actors/scheduler/matching.hpp"

namespace troupe::actors {
namespace {

using entity::Duration;
using entity::Instant;

constexpr size_t kJobsPerTurn = 64;
constexpr Duration kShortJob = std::chrono::milliseconds(250);
constexpr Duration kFirstPassingOver = std::chrono::seconds(1);
constexpr uint32_t kMaxPassingOverDoublings = 6;

std::string expiry_timer(const v1::Queue& queue) { return fmt::format("queue-{}", queue.number()); }

}  // namespace

OfferId OfferId::from_key(std::string_view key) {
  const size_t end = key.find('\0');
  return {std::string(key.substr(0, end)), entity::from_ordered(key.substr(end + 1))};
}

const v1::ClusterState& Placement::cluster() {
  if (!cluster_) cluster_ = cluster_in(turn_);
  return *cluster_;
}

v1::SchedulerState::Peer* Placement::find_peer(std::string_view name) {
  const auto known = std::ranges::find(*state_.mutable_peers(), name, &v1::SchedulerState::Peer::name);
  return known == state_.peers().end() ? nullptr : &*known;
}

void Placement::place(const std::string& job, v1::Ticket ticket, Queues::End end) {
  const v1::Demand demand = ticket.request().demand();
  if (queues_.find(demand)) return queues_.add(job, std::move(ticket), end);

  const int free_peer = Match(demand, state_.peers()).free_peer();
  if (free_peer >= 0 && cluster().paused().empty()) return offer(job, std::move(ticket), free_peer);
  queues_.add(job, std::move(ticket), end);
  classify(*queues_.find(demand));
}

void Placement::dispatch(v1::Dispatch progress) {
  const auto has_room = [&] {
    return std::ranges::any_of(state_.peers(), room_for_offers) && cluster().paused().empty();
  };
  for (size_t visits = 0; progress.passed() < queues_.rotation_size() && has_room(); ++visits) {
    if (visits == kJobsPerTurn || !turn_.has_room()) return turn_.continue_with(std::move(progress));
    const std::optional<v1::Queue> queue = queues_.first_in_rotation();
    if (!queue || !Match(queue->demand(), state_.peers()).servable()) {
      queues_.drop_first_in_rotation();
      continue;
    }
    queues_.rotate();
    progress.set_passed(serve(*queue) ? 0 : progress.passed() + 1);
  }
}

bool Placement::serve(const v1::Queue& queue) {
  const int free_peer = Match(queue.demand(), state_.peers()).free_peer();
  if (free_peer < 0) return false;
  const std::string job = queues_.front(queue);
  v1::Ticket ticket = turn_.get(kTickets, job);
  queues_.remove(ticket, true);
  offer(job, std::move(ticket), free_peer);
  return true;
}

void Placement::classify(const v1::Queue& queue) {
  if (Match(queue.demand(), state_.peers()).servable()) {
    queues_.join_rotation(queue);
  } else if (!state_.peers().empty()) {
    queues_.mark_unmatched(queue);
    v1::ExpireQueue expiry;
    *expiry.mutable_demand() = queue.demand();
    turn_.set_timer(expiry_timer(queue), {}, std::move(expiry));
  }
}

void Placement::expire(const v1::ExpireQueue& expiry) {
  const Match match(expiry.demand(), state_.peers());
  if (match.servable()) return;
  for (size_t failed = 0; const std::optional<v1::Queue> queue = queues_.find(expiry.demand()); ++failed) {
    if (failed == kJobsPerTurn || !turn_.has_room()) return turn_.continue_with(expiry);
    const std::string job = queues_.front(*queue);
    const v1::Ticket ticket = turn_.get(kTickets, job);
    const Instant limit = Instant(Duration(std::max(ticket.since_us(), queue->unmatched_since_us()))) +
                          std::chrono::milliseconds(settings().unmatched_timeout_ms());
    if (turn_.now() < limit) return turn_.set_timer(expiry_timer(*queue), limit - turn_.now(), expiry);

    queues_.remove(ticket, true);
    turn_.remove(kTickets, job);
    fail(job, match.explain());
  }
}

void Placement::offer(const std::string& job, v1::Ticket ticket, int free_peer) {
  v1::SchedulerState::Peer& peer = *state_.mutable_peers(free_peer);
  state_.set_last_offer(std::max(state_.last_offer(), first_number_of(cluster().incarnation())) + 1);
  const OfferId id{peer.name(), state_.last_offer()};
  ticket.set_offer(id.key());
  turn_.put(kTickets, job, ticket);

  v1::OpenOffer open;
  open.set_job(job);
  open.set_session(peer.status().session());
  open.set_since_us(turn_.now().time_since_epoch().count());
  open.set_ahead(peer.offers() >= peer.status().capacity().slots());
  turn_.put(kOpenOffers, id.key(), open);
  peer.set_offers(peer.offers() + 1);

  v1::Offer message;
  message.set_offer(id.number);
  message.set_session(peer.status().session());
  message.set_spawn_attempts(settings().spawn_attempts());
  message.set_spawn_backoff_ms(settings().spawn_backoff_ms());
  turn_.send(peer_address(peer.name()), std::move(message));
  watch_offers();
}

void Placement::watch_offers() {
  if (state_.watching_offers()) return;
  state_.set_watching_offers(true);
  turn_.set_timer("offers", std::chrono::seconds(1), v1::WatchOffers());
}

void Placement::withdraw_job(const std::string& job) {
  const std::optional<v1::Ticket> ticket = turn_.find(kTickets, job);
  if (!ticket) return;
  turn_.remove(kTickets, job);
  if (ticket->has_entry()) return queues_.remove(*ticket, false);
  withdraw(OfferId::from_key(ticket->offer()), turn_.get(kOpenOffers, ticket->offer()));
}

void Placement::withdraw(const OfferId& id, v1::OpenOffer offer) {
  offer.clear_job();
  turn_.put(kOpenOffers, id.key(), offer);
  v1::WithdrawOffer message;
  message.set_offer(id.number);
  turn_.send(peer_address(id.peer), std::move(message));
}

void Placement::reroute(const OfferId& id, v1::OpenOffer offer, const std::string& spawn_error) {
  std::optional<v1::Ticket> ticket = take_ticket(id, offer);
  if (!ticket) return;
  const std::string job = offer.job();
  withdraw(id, std::move(offer));
  place_again(id, job, *std::move(ticket), spawn_error);
}

void Placement::release(const OfferId& id, const v1::OpenOffer& offer, const v1::AgentReleased& released) {
  turn_.remove(kOpenOffers, id.key());
  std::optional<v1::Ticket> ticket = take_ticket(id, offer);
  v1::SchedulerState::Peer* peer = find_peer(id.peer);
  if (peer != nullptr && peer->status().session() == offer.session()) {
    peer->set_offers(peer->offers() - 1);
    peer->set_brisk(offer.ready() && turn_.now() < Instant(Duration(offer.since_us())) + kShortJob);
    if (ticket && released.refused() && !offer.ahead()) pass_over(*peer);
  }
  // From ready on, the job has the word: its start may be on its way.
  if (ticket && !offer.ready()) place_again(id, offer.job(), *std::move(ticket), released.spawn_error());
}

std::optional<v1::Ticket> Placement::take_ticket(const OfferId& id, const v1::OpenOffer& offer) {
  std::optional<v1::Ticket> ticket = offer.job().empty() ? std::nullopt : turn_.find(kTickets, offer.job());
  if (!ticket || ticket->offer() != id.key()) return std::nullopt;
  turn_.remove(kTickets, offer.job());
  return ticket;
}

void Placement::place_again(const OfferId& id, const std::string& job, v1::Ticket ticket,
                            const std::string& spawn_error) {
  if (!spawn_error.empty()) {
    ticket.mutable_request()->mutable_demand()->add_avoided(id.peer);
    ticket.add_failures(fmt::format("{} could not make an agent: {}", id.peer, spawn_error));
    std::string failures = fmt::to_string(fmt::join(ticket.failures(), "; "));
    if (std::cmp_greater_equal(ticket.failures_size(), settings().spawn_peers()) ||
        !Match(ticket.request().demand(), state_.peers()).servable()) {
      return fail(job, std::move(failures));
    }
    delay(job, "waiting for another node: " + failures);
  }
  place(job, std::move(ticket), Queues::End::front);
}

void Placement::pass_over(v1::SchedulerState::Peer& peer) {
  if (peer.passed_over()) return;
  v1::EndPassingOver end;
  end.set_peer(peer.name());
  turn_.set_timer("peer-" + peer.name(), kFirstPassingOver * (1 << peer.let_downs()), std::move(end));
  peer.set_passed_over(true);
  peer.set_let_downs(std::min(peer.let_downs() + 1, kMaxPassingOverDoublings));
}

void Placement::delay(const std::string& job, std::string reason) {
  v1::PlacementDelayed delayed;
  delayed.set_reason(std::move(reason));
  turn_.send(Address(job), std::move(delayed));
}

void Placement::fail(const std::string& job, std::string reason) {
  v1::PlacementFailed failed;
  failed.set_reason(std::move(reason));
  turn_.send(Address(job), std::move(failed));
}

}  // namespace troupe::actors

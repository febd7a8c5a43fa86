// The scheduler offers each waiting job to a peer that has a free slot for it, and says why when there is none.
#include <fmt/core.h>

#include <algorithm>

#include "actors/addresses.hpp"
#include "actors/scheduler/matching.hpp"
#include "actors/scheduler/queues.hpp"

namespace troupe::actors {
namespace {

constexpr Table<v1::OpenOffer> kOpenOffers{"offers"};

constexpr size_t kJobsPerTurn = 64;
constexpr size_t kQueuesPerTurn = 32;
constexpr entity::Duration kShortJob = std::chrono::milliseconds(250);

std::string expiry_timer(const v1::Queue& queue) { return fmt::format("queue-{}", queue.number()); }

class Scheduler : public Entity<v1::SchedulerState> {
 public:
  explicit Scheduler(CoordinatorSettings settings) : settings_(settings) {}

  void on(const v1::PlaceJob& request, Turn& turn) {
    v1::Ticket ticket;
    *ticket.mutable_request() = request;
    ticket.set_since_us(turn.now().time_since_epoch().count());
    place(turn.sender().text(), std::move(ticket), Queues::End::back, turn);
  }

  void on(const v1::WithdrawJob& /*request*/, Turn& turn) { withdraw_job(turn.sender().text(), turn); }

  void on(const v1::Capacity& capacity, Turn& turn) {
    *peer(turn.sender().id()).mutable_capacity() = capacity;
    on(v1::ReviewQueues(), turn);
  }

  void on(const v1::AgentReady& ready, Turn& turn) {
    const std::optional<v1::OpenOffer> offer = offer_to_sender(ready.offer(), turn);
    if (!offer) return;
    v1::AgentReserved reserved;
    reserved.set_offer(ready.offer());
    reserved.set_node(offer->peer());
    turn.send(Address(offer->job()), std::move(reserved));
  }

  void on(const v1::AgentReleased& released, Turn& turn) {
    if (offer_to_sender(released.offer(), turn)) release(released, turn);
  }

  // Losing any message of the handshake ends its offer.
  void on(const v1::MessageDropped& dropped, Turn& turn) {
    if (dropped_as<v1::WithdrawJob>(dropped)) return withdraw_job(dropped.letter().from(), turn);
    v1::AgentReleased released;
    if (const auto withdrawal = dropped_as<v1::WithdrawOffer>(dropped)) released.set_offer(withdrawal->offer());
    if (const auto offer = dropped_as<v1::Offer>(dropped)) released.set_offer(offer->offer());
    if (const auto ready = dropped_as<v1::AgentReady>(dropped)) released.set_offer(ready->offer());
    if (const auto lost = dropped_as<v1::AgentReleased>(dropped)) released.set_offer(lost->offer());
    released.set_spawn_error(dropped_reason(dropped));
    if (!turn.find(kOpenOffers, ordered(released.offer()))) return;
    withdraw(released.offer(), turn);
    release(released, turn);
  }

  // Serves the queues in rotation until a whole round finds no free slot.
  void on(const v1::Dispatch& dispatch, Turn& turn) {
    Queues queues(state_, turn);
    v1::Dispatch rest = dispatch;
    for (size_t visits = 0; rest.passed() < queues.rotation_size() && has_room(); ++visits) {
      if (visits == kJobsPerTurn || !turn.has_room()) return turn.continue_with(std::move(rest));
      const std::optional<v1::Queue> queue = queues.first_in_rotation();
      if (!queue || !Match(queue->labels(), state_.peers()).servable()) {
        queues.drop_first_in_rotation();
        continue;
      }
      queues.rotate();
      rest.set_passed(serve(*queue, queues, turn) ? 0 : rest.passed() + 1);
    }
  }

  void on(const v1::ReviewQueues& review, Turn& turn) {
    const auto page = turn.scan(kQueues, "", review.from(), kQueuesPerTurn);
    for (const auto& queue : page) classify(queue.value, turn);
    if (page.size() == kQueuesPerTurn) {
      v1::ReviewQueues rest;
      rest.set_from(page.back().key + '\0');
      turn.continue_with(std::move(rest));
    }
    on(v1::Dispatch(), turn);
  }

  void on(const v1::ExpireQueue& expire, Turn& turn) {
    const Match match(expire.labels(), state_.peers());
    if (match.servable()) return;
    Queues queues(state_, turn);
    for (size_t failed = 0; const std::optional<v1::Queue> queue = queues.find(expire.labels()); ++failed) {
      if (failed == kJobsPerTurn || !turn.has_room()) return turn.continue_with(expire);
      const std::string job = queues.front(*queue);
      const v1::Ticket ticket = turn.get(kTickets, job);
      const entity::Instant limit = entity::Instant(entity::Duration(ticket.since_us())) + settings_.unmatched_patience;
      if (turn.now() < limit) return turn.set_timer(expiry_timer(*queue), limit - turn.now(), expire);

      queues.remove(ticket, true);
      turn.remove(kTickets, job);
      fail(job, match.explain(), turn);
    }
  }

  void on(const v1::ExplainWaiting& request, Turn& turn) {
    v1::WaitingReasons answer;
    for (const v1::Labels& labels : request.labels()) answer.add_reasons(Match(labels, state_.peers()).explain());
    turn.reply(std::move(answer));
  }

 private:
  v1::SchedulerState::Peer& peer(std::string_view name) {
    auto& peers = *state_.mutable_peers();
    const auto known = std::ranges::find(peers, name, &v1::SchedulerState::Peer::name);
    if (known != peers.end()) return *known;
    peers.Add()->set_name(std::string(name));
    return *peers.rbegin();
  }

  bool has_room() const { return std::ranges::any_of(state_.peers(), room_for_offers); }

  bool serve(const v1::Queue& queue, Queues& queues, Turn& turn) {
    const int free_peer = Match(queue.labels(), state_.peers()).free_peer();
    if (free_peer < 0) return false;
    const std::string job = queues.front(queue);
    v1::Ticket ticket = turn.get(kTickets, job);
    queues.remove(ticket, true);
    offer(job, std::move(ticket), free_peer, turn);
    return true;
  }

  // A peer speaks only of its own offers.
  static std::optional<v1::OpenOffer> offer_to_sender(uint64_t number, Turn& turn) {
    std::optional<v1::OpenOffer> offer = turn.find(kOpenOffers, ordered(number));
    return offer && offer->peer() == turn.sender().id() ? offer : std::nullopt;
  }

  void place(const std::string& job, v1::Ticket ticket, Queues::End end, Turn& turn) {
    Queues queues(state_, turn);
    const v1::Labels labels = ticket.request().labels();
    if (queues.find(labels)) return queues.add(job, std::move(ticket), end);

    const int free_peer = Match(labels, state_.peers()).free_peer();
    if (free_peer >= 0) return offer(job, std::move(ticket), free_peer, turn);
    queues.add(job, std::move(ticket), end);
    classify(*queues.find(labels), turn);
  }

  // A queue is served when a slot comes free or, if no peer matches it, runs out of time.
  void classify(const v1::Queue& queue, Turn& turn) {
    if (Match(queue.labels(), state_.peers()).servable()) {
      Queues(state_, turn).join_rotation(queue);
    } else if (!state_.peers().empty()) {
      v1::ExpireQueue expire;
      *expire.mutable_labels() = queue.labels();
      turn.set_timer(expiry_timer(queue), {}, std::move(expire));
    }
  }

  void offer(const std::string& job, v1::Ticket ticket, int free_peer, Turn& turn) {
    v1::SchedulerState::Peer& slots = *state_.mutable_peers(free_peer);
    slots.set_offers(slots.offers() + 1);
    state_.set_last_offer(state_.last_offer() + 1);

    ticket.set_offer(state_.last_offer());
    turn.put(kTickets, job, ticket);

    v1::OpenOffer open;
    open.set_job(job);
    open.set_peer(slots.name());
    open.set_since_us(turn.now().time_since_epoch().count());
    turn.put(kOpenOffers, ordered(state_.last_offer()), open);

    v1::Offer message;
    message.set_offer(state_.last_offer());
    turn.send(peer_address(slots.name()), std::move(message));
  }

  void withdraw_job(const std::string& job, Turn& turn) {
    const std::optional<v1::Ticket> ticket = turn.find(kTickets, job);
    if (!ticket) return;
    turn.remove(kTickets, job);
    ticket->has_entry() ? Queues(state_, turn).remove(*ticket, false) : withdraw(ticket->offer(), turn);
  }

  static void withdraw(uint64_t offer, Turn& turn) {
    v1::WithdrawOffer message;
    message.set_offer(offer);
    turn.send(peer_address(turn.get(kOpenOffers, ordered(offer)).peer()), std::move(message));
  }

  void release(const v1::AgentReleased& released, Turn& turn) {
    const v1::OpenOffer offer = turn.get(kOpenOffers, ordered(released.offer()));
    turn.remove(kOpenOffers, ordered(released.offer()));
    v1::SchedulerState::Peer& slots = peer(offer.peer());
    slots.set_offers(slots.offers() - 1);
    slots.set_brisk(!released.refused() &&
                    turn.now() < entity::Instant(entity::Duration(offer.since_us())) + kShortJob);

    if (std::optional<v1::Ticket> ticket = turn.find(kTickets, offer.job())) {
      turn.remove(kTickets, offer.job());
      if (released.refused()) {
        place(offer.job(), *std::move(ticket), Queues::End::front, turn);
      } else if (!released.spawn_error().empty()) {
        fail(offer.job(), fmt::format("{} could not make an agent: {}", offer.peer(), released.spawn_error()), turn);
      }
    }
    on(v1::Dispatch(), turn);
  }

  static void fail(const std::string& job, std::string reason, Turn& turn) {
    v1::PlacementFailed failed;
    failed.set_reason(std::move(reason));
    turn.send(Address(job), std::move(failed));
  }

  const CoordinatorSettings settings_;
};

}  // namespace

Kind scheduler_kind(CoordinatorSettings settings) {
  return Declare<Scheduler>("scheduler", settings)
      .created_by<v1::PlaceJob, v1::Capacity, v1::ExplainWaiting>()
      .handles<v1::WithdrawJob, v1::AgentReady, v1::AgentReleased, v1::Dispatch, v1::ReviewQueues, v1::ExpireQueue,
               v1::MessageDropped>();
}

}  // namespace troupe::actors

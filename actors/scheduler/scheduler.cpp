// The scheduler offers each waiting job to a peer that has a free slot for it, moves it on if that peer lets it down,
// and says why when there is none.
#include <fmt/core.h>

#include "actors/scheduler/matching.hpp"
#include "actors/scheduler/placement.hpp"
#include "formats/settings/settings.hpp"

namespace troupe::actors {
namespace {

constexpr size_t kQueuesPerTurn = 32;
constexpr size_t kOffersPerTurn = 64;

class Scheduler : public Entity<v1::SchedulerState> {
 public:
  void on(const v1::PlaceJob& request, Turn& turn) {
    v1::Ticket ticket;
    *ticket.mutable_request() = request;
    ticket.set_since_us(turn.now().time_since_epoch().count());
    placement(turn).place(turn.sender().text(), std::move(ticket), Queues::End::back);
  }

  void on(const v1::WithdrawJob& /*request*/, Turn& turn) { placement(turn).withdraw_job(turn.sender().text()); }

  void on(const v1::PeerStatus& status, Turn& turn) {
    const std::string name(turn.sender().id());
    v1::SchedulerState::Peer* peer = placement(turn).find_peer(name);
    if (peer == nullptr && (!status.has_capacity() || status.presence() == v1::PeerStatus::GONE)) return;
    if (peer == nullptr) (peer = state_.add_peers())->set_name(name);

    v1::RecallOffers recall;
    recall.set_peer(name);
    recall.set_last_offer(state_.last_offer());
    recall.set_session_ended(peer->status().session() != status.session());
    v1::Capacity capacity = status.has_capacity() ? status.capacity() : peer->status().capacity();
    *peer->mutable_status() = status;
    *peer->mutable_status()->mutable_capacity() = std::move(capacity);

    if (status.presence() == v1::PeerStatus::SILENT) placement(turn).pass_over(*peer);
    if (recall.session_ended()) peer->clear_offers();
    if (status.presence() == v1::PeerStatus::GONE) {
      state_.mutable_peers()->erase(std::ranges::find(state_.peers(), name, &v1::SchedulerState::Peer::name));
    }
    const bool answers = status.presence() == v1::PeerStatus::PRESENT || status.presence() == v1::PeerStatus::GREETED;
    if (recall.session_ended() || status.drained() || !answers) on(recall, turn);
    on(v1::ReviewQueues(), turn);
  }

  void on(const v1::RecallOffers& recall, Turn& turn) {
    Placement moves = placement(turn);
    const auto page = turn.scan(kOpenOffers, recall.peer() + '\0', recall.from(), kOffersPerTurn);
    for (const auto& [key, offer] : page) {
      const OfferId id = OfferId::from_key(key);
      if (id.number > recall.last_offer()) return;
      if (!offer.ready()) moves.reroute(id, offer);
      if (recall.session_ended()) moves.release(id, turn.get(kOpenOffers, key), {});
    }
    if (page.size() < kOffersPerTurn) return;
    v1::RecallOffers rest = recall;
    rest.set_from(page.back().key + '\0');
    turn.continue_with(std::move(rest));
  }

  void on(const v1::EndPassingOver& end, Turn& turn) {
    if (v1::SchedulerState::Peer* peer = placement(turn).find_peer(end.peer())) peer->clear_passed_over();
    placement(turn).dispatch();
  }

  void on(const v1::AgentReady& ready, Turn& turn) {
    const OfferId id = offer_to_sender(ready.offer(), turn);
    std::optional<v1::OpenOffer> offer = turn.find(kOpenOffers, id.key());
    v1::SchedulerState::Peer* peer = placement(turn).find_peer(id.peer);
    if (!offer || offer->job().empty() || offer->ready() || peer == nullptr) return;
    if (offer->session() != peer->status().session()) return;
    offer->set_ready(true);
    turn.put(kOpenOffers, id.key(), *offer);
    peer->clear_let_downs();

    v1::AgentReserved reserved;
    reserved.set_offer(id.number);
    reserved.set_node(id.peer);
    reserved.set_session(offer->session());
    turn.send(Address(offer->job()), std::move(reserved));
  }

  // The worker keeps to the budget too; this end does not rely on that.
  void on(const v1::SpawnFailed& failed, Turn& turn) {
    const OfferId id = offer_to_sender(failed.offer(), turn);
    std::optional<v1::OpenOffer> offer = turn.find(kOpenOffers, id.key());
    if (!offer || offer->job().empty() || offer->ready()) return;
    Placement moves = placement(turn);
    const uint32_t budget = moves.settings().spawn_attempts();
    offer->set_failed_spawns(offer->failed_spawns() + 1);
    if (offer->failed_spawns() >= budget)
      return moves.reroute(id, *offer, "its spawn budget is spent: " + failed.error());

    turn.put(kOpenOffers, id.key(), *offer);
    moves.delay(offer->job(), fmt::format("{} could not make an agent, in try {} of {}: {}", id.peer,
                                          offer->failed_spawns(), budget, failed.error()));
  }

  void on(const v1::AgentReleased& released, Turn& turn) {
    release(offer_to_sender(released.offer(), turn), released, turn);
  }

  void on(const v1::WatchOffers& watch, Turn& turn) {
    if (watch.from().empty()) state_.set_watching_offers(false);
    Placement moves = placement(turn);
    const std::chrono::milliseconds window(moves.settings().spawn_window_ms());
    const auto page = turn.scan(kOpenOffers, "", watch.from(), kOffersPerTurn);
    for (const auto& [key, offer] : page) {
      if (offer.ready() || offer.job().empty()) continue;
      if (turn.now() < entity::Instant(entity::Duration(offer.since_us())) + window) {
        moves.watch_offers();
      } else {
        moves.reroute(OfferId::from_key(key), offer, "none was ready within " + formats::describe_duration(window));
      }
    }
    if (page.size() < kOffersPerTurn) return;
    v1::WatchOffers rest;
    rest.set_from(page.back().key + '\0');
    turn.continue_with(std::move(rest));
  }

  // Losing any message of the handshake ends its offer.
  void on(const v1::MessageDropped& dropped, Turn& turn) {
    if (dropped_as<v1::WithdrawJob>(dropped)) return placement(turn).withdraw_job(dropped.letter().from());
    if (dropped_as<v1::WatchOffers>(dropped)) return state_.set_watching_offers(false);
    if (const auto end = dropped_as<v1::EndPassingOver>(dropped)) return on(*end, turn);

    const Address from(dropped.letter().from());
    OfferId id{std::string(from == turn.self() ? Address(dropped.letter().to()).id() : from.id())};
    if (const auto withdrawal = dropped_as<v1::WithdrawOffer>(dropped)) id.number = withdrawal->offer();
    if (const auto offer = dropped_as<v1::Offer>(dropped)) id.number = offer->offer();
    if (const auto ready = dropped_as<v1::AgentReady>(dropped)) id.number = ready->offer();
    if (const auto lost = dropped_as<v1::AgentReleased>(dropped)) id.number = lost->offer();
    const std::optional<v1::OpenOffer> offer = turn.find(kOpenOffers, id.key());
    if (!offer) return;

    Placement moves = placement(turn);
    moves.withdraw(id, *offer);
    v1::AgentReleased released;
    released.set_spawn_error(dropped_reason(dropped));
    moves.release(id, *offer, released);
    moves.dispatch();
  }

  void on(const v1::Dispatch& progress, Turn& turn) { placement(turn).dispatch(progress); }
  void on(const v1::ExpireQueue& expiry, Turn& turn) { placement(turn).expire(expiry); }

  void on(const v1::ReviewQueues& review, Turn& turn) {
    Placement moves = placement(turn);
    const auto page = turn.scan(kQueues, "", review.from(), kQueuesPerTurn);
    for (const auto& queue : page) moves.classify(queue.value);
    if (page.size() == kQueuesPerTurn) {
      v1::ReviewQueues rest;
      rest.set_from(page.back().key + '\0');
      turn.continue_with(std::move(rest));
    }
    moves.dispatch();
  }

  void on(const v1::ExplainWaiting& request, Turn& turn) {
    const std::string paused = cluster_in(turn).paused();
    v1::WaitingReasons answer;
    for (const v1::Demand& demand : request.demands()) {
      answer.add_reasons(paused.empty() ? Match(demand, state_.peers()).explain()
                                        : fmt::format("the cluster is paused: {}", paused));
    }
    turn.reply(std::move(answer));
  }

 private:
  Placement placement(Turn& turn) { return {state_, turn}; }

  // A peer speaks only of its own offers.
  static OfferId offer_to_sender(uint64_t number, const Turn& turn) {
    return {std::string(turn.sender().id()), number};
  }

  void release(const OfferId& id, const v1::AgentReleased& released, Turn& turn) {
    const std::optional<v1::OpenOffer> offer = turn.find(kOpenOffers, id.key());
    Placement moves = placement(turn);
    if (offer) moves.release(id, *offer, released);
    // An agent of an earlier session held a slot that was not counted here, which excuses its peer's refusals.
    if (v1::SchedulerState::Peer* peer = moves.find_peer(id.peer); peer != nullptr && !offer && !released.refused()) {
      peer->clear_passed_over();
      peer->clear_let_downs();
    }
    moves.dispatch();
  }
};

}  // namespace

Kind scheduler_kind() {
  return Declare<Scheduler>("scheduler")
      .created_by<v1::PlaceJob, v1::PeerStatus, v1::ExplainWaiting>()
      .handles<v1::WithdrawJob, v1::AgentReady, v1::SpawnFailed, v1::AgentReleased, v1::MessageDropped>()
      .handles<v1::Dispatch, v1::ReviewQueues, v1::ExpireQueue, v1::WatchOffers, v1::RecallOffers,
               v1::EndPassingOver>();
}

}  // namespace troupe::actors

// The coordinator's end of its link to one node: the session, its grace, and the node's removal.
#include <fmt/core.h>

#include "actors/cluster/cluster.hpp"
#include "actors/link/link_end.hpp"
#include "actors/peer/attempts.hpp"
#include "formats/settings/settings.hpp"
#include "formats/text.hpp"
#include "proto/job.pb.h"

namespace troupe::actors {
namespace {

using std::chrono::milliseconds;
using Removal = v1::RemovePeerResponse;

// The scheduler holds every peer's capacity, so none may make it large.
constexpr size_t kMaxCapacityBytes = size_t{16} << 10;
constexpr size_t kMaxSpawnErrorBytes = 2048;

Removal outcome(Removal::Outcome outcome, std::string detail) {
  Removal answer;
  answer.set_outcome(outcome);
  answer.set_detail(std::move(detail));
  return answer;
}

std::string error_tail(std::string_view error) {
  return formats::to_valid_utf8(error.substr(error.size() - std::min(error.size(), kMaxSpawnErrorBytes)));
}

class Peer : public Entity<v1::PeerState> {
 public:
  void on(const v1::AdmitPeer& admission, Turn& turn) {
    if (state_.standing() == v1::PeerState::FORGOTTEN) state_.clear_drained();
    state_.set_standing(v1::PeerState::MEMBER);
    state_.set_role(admission.role());
    if (!session().open()) begin_grace(turn);
  }

  // A new leader gives a fresh lease.
  void on(const v1::LinkChanged& changed, Turn& turn) {
    if (forgotten() || (changed.connection() == state_.connection() && !changed.new_leader())) return;
    if (session().open() || (changed.new_leader() && state_.in_grace())) begin_grace(turn);
    state_.set_connection(changed.connection());
    greet(turn);
    tell_scheduler(turn);
  }

  void on(const v1::Frame& frame, Turn& turn) {
    if (forgotten() || state_.connection() == 0 || frame.round() != session().round()) return;
    if (frame.has_hello()) return welcome(frame, turn);
    if (!session().open()) return;
    for (const v1::Parcel* parcel : end(turn).receive(frame)) receive(*parcel, turn);
  }

  void on(const v1::LinkTick& /*tick*/, Turn& turn) {
    const bool was_overdue = overdue(turn);
    end(turn).tick();
    if (!session().open()) {
      if (!was_overdue && overdue(turn)) tell_scheduler(turn);
      return repeat_greeting(turn);
    }
    if (!overdue(turn)) return;
    begin_grace(turn);
    greet(turn);
    tell_scheduler(turn, nullptr, /*silent=*/true);
  }

  void on(const v1::GraceEnded& /*ended*/, Turn& turn) {
    state_.set_in_grace(false);
    end_session(turn);
    attempts(turn).lose_all(fmt::format("its node {} was lost: it was not heard from for {}", name(turn), grace(turn)));
  }

  // The worker may have gone on after the backup, so the two ends' counters say nothing; its attempts may live.
  void on(const v1::Reincarnated& reincarnated, Turn& turn) {
    if (session().open()) begin_grace(turn);
    end(turn).begin_round(std::max(session().round(), first_number_of(reincarnated.incarnation())));
    state_.clear_connection();
    end_session(turn);
  }

  void on(const v1::Offer& offer, Turn& turn) {
    if (offer.session() == session().id()) end(turn).send(&v1::Parcel::mutable_offer, offer);
  }

  void on(const v1::WithdrawOffer& withdraw, Turn& turn) {
    if (session().id() != 0) end(turn).send(&v1::Parcel::mutable_withdraw, withdraw);
  }

  void on(const v1::StartAttempt& start, Turn& turn) {
    if (start.session() != session().id()) return turn.send(turn.sender(), v1::StartRefused());
    attempts(turn).start(start);
    end(turn).send(&v1::Parcel::mutable_start, start);
  }

  void on(const v1::CancelAttempt& cancel, Turn& turn) {
    if (attempts(turn).cancel(cancel) && session().id() != 0) end(turn).send(&v1::Parcel::mutable_cancel, cancel);
  }

  void on(const v1::ClaimSecrets& claim, Turn& turn) {
    const std::optional<v1::StartedJob> started = attempts(turn).running(claim.offer());
    if (!started) return turn.refuse(Refusal::Code::refused, "no such attempt runs on this node");
    turn.reply(started->grant());
  }

  void on(const v1::DrainPeerRequest& request, Turn& turn) {
    if (forgotten()) return turn.refuse(Refusal::Code::not_found, fmt::format("there is no peer {}", name(turn)));
    state_.set_drained(request.drained());
    tell_scheduler(turn);
  }

  void on(const v1::RemovePeerRequest& request, Turn& turn) {
    if (forgotten()) return turn.reply(outcome(Removal::NOT_FOUND, fmt::format("there is no peer {}", name(turn))));
    if (state_.standing() == v1::PeerState::MEMBER) {
      if (auto objection = object_to(request.mode(), turn)) return turn.reply(*std::move(objection));
    }
    // The answer is final once AwaitRemoval agrees.
    turn.reply(outcome(Removal::FORGOTTEN, ""));
    if (state_.role() == v1::ROLE_WORKER) return on(v1::PeerRemoved(), turn);

    state_.set_standing(v1::PeerState::LEAVING);
    state_.set_drained(true);
    tell_scheduler(turn);
    turn.send(cluster_address(), v1::RemoveMember());
    if (request.mode() != v1::RemovePeerRequest::RETIRE) turn.send(credential_address(name(turn)), v1::PeerRemoved());
  }

  void on(const v1::AwaitRemoval& /*request*/, Turn& turn) {
    if (forgotten())
      return turn.reply(outcome(Removal::FORGOTTEN, fmt::format("{} is removed and revoked", name(turn))));
    if (turn.wait_for_change()) return;
    turn.reply(outcome(Removal::ERROR, fmt::format("{} is still leaving the quorum; `troupe cluster status` says what "
                                                   "that waits for",
                                                   name(turn))));
  }

  // The entity stays, so that rounds go on growing if the name is used again.
  void on(const v1::PeerRemoved& removed, Turn& turn) {
    state_.set_standing(v1::PeerState::FORGOTTEN);
    state_.clear_connection();
    state_.clear_in_grace();
    turn.cancel_timer("grace");
    end_session(turn);
    attempts(turn).lose_all(fmt::format("its node {} was removed from the cluster", name(turn)));
    turn.send(credential_address(name(turn)), removed);
  }

  // Any other message's sender is told too, and fails its own operation.
  void on(const v1::MessageDropped& dropped, Turn& turn) {
    if (dropped_as<v1::LinkTick>(dropped)) on(v1::LinkTick(), turn);
    if (dropped_as<v1::GraceEnded>(dropped) && state_.in_grace()) begin_grace(turn);
  }

 private:
  const v1::Session& session() const { return state_.session(); }
  LinkEnd end(Turn& turn) { return {*state_.mutable_session(), turn}; }
  Attempts attempts(Turn& turn) { return {state_, turn}; }
  bool forgotten() const { return state_.standing() == v1::PeerState::FORGOTTEN; }
  static std::string_view name(const Turn& turn) { return turn.self().id(); }
  static std::string grace(const Turn& turn) {
    return formats::describe_duration(milliseconds(settings_in(turn).lost_link_grace_ms()));
  }

  bool overdue(const Turn& turn) const {
    const milliseconds silence = session().silent_ticks() * LinkEnd::kTick;
    return session().silent_ticks() >= 2 && silence >= milliseconds(settings_in(turn).offer_timeout_ms());
  }

  void begin_grace(Turn& turn) {
    state_.set_in_grace(true);
    turn.set_timer("grace", milliseconds(settings_in(turn).lost_link_grace_ms()), v1::GraceEnded());
  }

  // The peer speaks first, so that the worker's counters are no older than the round.
  void greet(Turn& turn) {
    end(turn).begin_round(std::max(session().round(), first_number_of(cluster_in(turn).incarnation())) + 1);
    repeat_greeting(turn);
  }

  void repeat_greeting(Turn& turn) {
    if (state_.connection() == 0) return;
    v1::Frame frame;
    frame.set_greeting(true);
    end(turn).transmit_handshake(std::move(frame));
  }

  void welcome(const v1::Frame& hello, Turn& turn) {
    if (session().open()) return end(turn).open();
    state_.set_in_grace(false);
    turn.cancel_timer("grace");

    const bool same_store = hello.hello().store() == state_.store();
    const bool same_session = session().id() != 0 && hello.session() == session().id();
    const bool counters_fit = hello.received() >= session().acknowledged() && hello.first() > session().received();
    if (!same_store || !same_session || !counters_fit) {
      // A session that never settled has started nothing.
      const bool forgetful = !same_store || state_.settled() || same_session;
      end_session(turn);
      if (forgetful) {
        attempts(turn).lose_all(fmt::format("its node {} came back with a wiped or rolled-back disk", name(turn)));
      }
      begin_session(hello, turn);
    }
    end(turn).open();
    tell_scheduler(turn);
  }

  void begin_session(const v1::Frame& hello, Turn& turn) {
    state_.set_store(hello.hello().store().substr(0, 64));
    state_.mutable_session()->set_id(session().round());
    state_.mutable_session()->set_received(hello.hello().acknowledged());
    end(turn).send(&v1::Parcel::mutable_begin, attempts(turn).desired());
    for (const v1::CancelAttempt& cancel : attempts(turn).cancels())
      end(turn).send(&v1::Parcel::mutable_cancel, cancel);
  }

  void end_session(Turn& turn) {
    end(turn).discard_outbox();
    state_.mutable_session()->clear_id();
    state_.mutable_session()->clear_open();
    state_.clear_settled();
    tell_scheduler(turn);
  }

  void receive(const v1::Parcel& parcel, Turn& turn) {
    if (parcel.has_capacity()) tell_scheduler(turn, &parcel.capacity());
    if (parcel.has_inventory()) settle(parcel.inventory(), turn);
    if (parcel.has_ready()) turn.send(scheduler_address(), parcel.ready());
    if (parcel.has_spawn_failed()) pass_on(parcel.spawn_failed(), turn);
    if (parcel.has_step_ended()) attempts(turn).step_ended(parcel.step_ended());
    if (parcel.has_attempt_ended()) attempts(turn).ended(parcel.attempt_ended());
    if (parcel.has_released()) release(parcel.released(), turn);
  }

  void settle(const v1::Inventory& inventory, Turn& turn) {
    if (inventory.session() != session().id() || state_.settled()) return;
    state_.set_settled(true);
    attempts(turn).reconcile(inventory);
    tell_scheduler(turn, &inventory.capacity());
  }

  static void pass_on(v1::SpawnFailed failed, Turn& turn) {
    failed.set_error(error_tail(failed.error()));
    turn.send(scheduler_address(), std::move(failed));
  }

  // A job whose agent is gone will hear nothing more.
  void release(v1::AgentReleased released, Turn& turn) {
    released.set_spawn_error(error_tail(released.spawn_error()));
    attempts(turn).lose(released.offer(),
                        released.spawn_error().empty() ? "its agent ended without a result" : released.spawn_error());
    turn.send(scheduler_address(), std::move(released));
  }

  void tell_scheduler(Turn& turn, const v1::Capacity* capacity = nullptr, bool silent = false) const {
    const bool away = state_.connection() == 0 || (!session().open() && overdue(turn));
    v1::PeerStatus status;
    status.set_presence(forgotten()                            ? v1::PeerStatus::GONE
                        : away                                 ? v1::PeerStatus::AWAY
                        : silent                               ? v1::PeerStatus::SILENT
                        : session().open() && state_.settled() ? v1::PeerStatus::PRESENT
                                                               : v1::PeerStatus::GREETED);
    status.set_session(session().id());
    status.set_drained(state_.drained());
    if (capacity != nullptr && capacity->ByteSizeLong() <= kMaxCapacityBytes) {
      *status.mutable_capacity() = *capacity;
    } else if (capacity != nullptr) {
      status.mutable_capacity()->set_refusal("its labels are past the limit of 16 KiB");
    }
    turn.send(scheduler_address(), std::move(status));
  }

  // A peer that may still be alive is never forgotten: it could be partitioned rather than gone.
  std::optional<Removal> object_to(v1::RemovePeerRequest::Mode mode, const Turn& turn) const {
    const std::string_view peer = name(turn);
    const bool emptied = mode == v1::RemovePeerRequest::RETIRE && state_.drained() && state_.running() == 0;
    if (mode != v1::RemovePeerRequest::REVOKE && !emptied) {
      if (session().open()) {
        return outcome(Removal::CONNECTED,
                       fmt::format("{0} has a live link; to take it out, run `troupe peer drain {0} "
                                   "--wait`, then `troupe peer remove {0}`",
                                   peer));
      }
      if (state_.in_grace()) {
        return outcome(Removal::RECENT,
                       fmt::format("{} was heard from within the last {}, so it may be cut off and not "
                                   "gone; try again after that",
                                   peer, grace(turn)));
      }
    }
    const auto stays = [&](const v1::Member& member) { return member.name() != peer && !member.leaving(); };
    if (std::ranges::any_of(cluster_in(turn).members(), stays)) return std::nullopt;
    return outcome(Removal::ERROR, fmt::format("{} is the last coordinator", peer));
  }
};

}  // namespace

Kind peer_kind() {
  return Declare<Peer>("peer")
      .created_by<v1::AdmitPeer>()
      .handles<v1::LinkChanged, v1::Frame, v1::LinkTick, v1::GraceEnded, v1::Reincarnated, v1::MessageDropped>()
      .handles<v1::Offer, v1::WithdrawOffer, v1::StartAttempt, v1::CancelAttempt, v1::ClaimSecrets>()
      .handles<v1::DrainPeerRequest, v1::RemovePeerRequest, v1::AwaitRemoval, v1::PeerRemoved>();
}

}  // namespace troupe::actors

#pragma once

#include <span>

#include "actors/kinds.hpp"
#include "proto/link.pb.h"

namespace troupe::actors {

// What both ends of a link do, for one turn: number each parcel, keep it until it is acknowledged, and transmit it
// again after a reconnect or a silence. So within a session each parcel is received exactly once and in order, whatever
// happens to frames.
class LinkEnd {
 public:
  // An acknowledgement waits up to one tick for a parcel to ride on.
  static constexpr std::chrono::milliseconds kTick{250};

  LinkEnd(v1::Session& session, Turn& turn) : session_(session), turn_(turn) {}

  // Sends a message in the field of a parcel that `field` gives access to.
  template <class M>
  void send(M* (v1::Parcel::*field)(), const M& message) {
    v1::Parcel parcel;
    *(parcel.*field)() = message;
    send(std::move(parcel));
  }

  // Returns the parcels of a frame that come next in order, and counts them as received.
  std::span<const v1::Parcel* const> receive(const v1::Frame& frame);
  // Counts as silent while parcels go unacknowledged, or the handshake unanswered.
  void tick();

  // Nothing but the handshake is transmitted from a round's beginning until `open`. Its `first` is the first parcel
  // that cannot have left in an earlier round.
  void begin_round(uint64_t round);
  void transmit_handshake(v1::Frame frame);
  void open();
  void discard_outbox();

 private:
  void send(v1::Parcel parcel);
  void acknowledged(uint64_t number);
  void transmit_backlog();
  void transmit_parcels(v1::Frame frame);
  void transmit(v1::Frame frame);
  void set_ticking();
  void keep_ticking();

  v1::Session& session_;
  Turn& turn_;
};

}  // namespace troupe::actors

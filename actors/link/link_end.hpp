#pragma once

#include "actors/kinds.hpp"
#include "proto/link.pb.h"

namespace troupe::actors {

// What both ends of a link do: number each parcel, keep it until it is acknowledged, and transmit it again after a
// reconnect or a silence. So each parcel is received exactly once and in order, whatever happens to frames.
class LinkEnd : public Entity<v1::Session> {
 public:
  void on(const v1::LinkConnected& connected, Turn& turn);
  void on(const v1::Frame& frame, Turn& turn);
  void on(const v1::LinkTick& tick, Turn& turn);
  void on(const v1::MessageDropped& dropped, Turn& turn);

 protected:
  // Sends a message in the field of a parcel that `field` gives access to.
  template <class M>
  void send(M* (v1::Parcel::*field)(), const M& message, Turn& turn) {
    v1::Parcel parcel;
    *(parcel.*field)() = message;
    send(std::move(parcel), turn);
  }

 private:
  virtual void receive(const v1::Parcel& parcel, Turn& turn) = 0;

  void send(v1::Parcel parcel, Turn& turn);
  void acknowledged(uint64_t number, Turn& turn);
  void transmit_backlog(Turn& turn);
  void transmit(v1::Frame frame, Turn& turn);
  void keep_ticking(Turn& turn);
};

}  // namespace troupe::actors

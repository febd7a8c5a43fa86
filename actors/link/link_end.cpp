#include "actors/link/link_end.hpp"

#include <algorithm>

namespace troupe::actors {
namespace {

constexpr Table<v1::Parcel> kOutbox{"outbox"};

constexpr uint32_t kSilentTicksBeforeResend = 4;
constexpr size_t kFrameBytes = size_t{256} << 10;
constexpr uint64_t kAcknowledgementsPerTurn = 10'000;

}  // namespace

std::span<const v1::Parcel* const> LinkEnd::receive(const v1::Frame& frame) {
  acknowledged(frame.received());

  std::span<const v1::Parcel* const> parcels(frame.parcels().data(), frame.parcels_size());
  if (!parcels.empty()) session_.set_owes_acknowledgement(true);
  const uint64_t next = session_.received() + 1;
  parcels = parcels.subspan(frame.first() <= next ? std::min(next - frame.first(), parcels.size()) : parcels.size());
  session_.set_received(session_.received() + parcels.size());

  if (session_.transmitted() < session_.sent()) transmit_backlog();
  keep_ticking();
  return parcels;
}

void LinkEnd::tick() {
  session_.set_ticking(false);
  if (!session_.open()) return session_.set_silent_ticks(session_.silent_ticks() + 1);
  if (session_.acknowledged() < session_.sent()) {
    session_.set_silent_ticks(session_.silent_ticks() + 1);
    if (session_.silent_ticks() % kSilentTicksBeforeResend == 0) session_.set_transmitted(session_.acknowledged());
  }
  if (session_.transmitted() < session_.sent() || session_.owes_acknowledgement()) transmit_backlog();
  keep_ticking();
}

void LinkEnd::begin_round(uint64_t round) {
  if (session_.open()) session_.set_transmitted(session_.sent());
  session_.set_round(round);
  session_.set_open(false);
  session_.set_silent_ticks(0);
}

// Its sender repeats it on each tick until the round is open.
void LinkEnd::transmit_handshake(v1::Frame frame) {
  frame.set_first(session_.transmitted() + 1);
  transmit(std::move(frame));
  set_ticking();
}

void LinkEnd::open() {
  if (!session_.open()) session_.set_silent_ticks(0);
  session_.set_open(true);
  session_.set_transmitted(session_.acknowledged());
  transmit_backlog();
  keep_ticking();
}

void LinkEnd::discard_outbox() {
  while (session_.acknowledged() < session_.sent()) acknowledged(session_.sent());
}

void LinkEnd::send(v1::Parcel parcel) {
  session_.set_sent(session_.sent() + 1);
  turn_.put(kOutbox, ordered(session_.sent()), parcel);
  if (session_.open() && session_.transmitted() + 1 == session_.sent()) {
    v1::Frame frame;
    *frame.add_parcels() = std::move(parcel);
    transmit_parcels(std::move(frame));
  }
  keep_ticking();
}

void LinkEnd::acknowledged(uint64_t number) {
  number = std::min({number, session_.sent(), session_.acknowledged() + kAcknowledgementsPerTurn});
  while (session_.acknowledged() < number) {
    session_.set_acknowledged(session_.acknowledged() + 1);
    session_.set_silent_ticks(0);
    turn_.remove(kOutbox, ordered(session_.acknowledged()));
  }
  session_.set_transmitted(std::max(session_.transmitted(), session_.acknowledged()));
}

void LinkEnd::transmit_backlog() {
  v1::Frame frame;
  size_t bytes = 0;
  for (uint64_t number = session_.transmitted() + 1; number <= session_.sent(); ++number) {
    v1::Parcel parcel = turn_.get(kOutbox, ordered(number));
    bytes += parcel.ByteSizeLong();
    if (bytes > kFrameBytes && !frame.parcels().empty()) break;
    *frame.add_parcels() = std::move(parcel);
  }
  transmit_parcels(std::move(frame));
}

void LinkEnd::transmit_parcels(v1::Frame frame) {
  frame.set_first(session_.transmitted() + 1);
  session_.set_transmitted(session_.transmitted() + frame.parcels_size());
  session_.set_owes_acknowledgement(false);
  transmit(std::move(frame));
}

void LinkEnd::transmit(v1::Frame frame) {
  frame.set_received(session_.received());
  frame.set_sent(session_.sent());
  frame.set_round(session_.round());
  frame.set_session(session_.id());
  frame.set_node(std::string(turn_.self().id()));
  turn_.transmit(std::move(frame));
}

void LinkEnd::set_ticking() {
  if (session_.ticking()) return;
  session_.set_ticking(true);
  turn_.set_timer("tick", kTick, v1::LinkTick());
}

void LinkEnd::keep_ticking() {
  if (session_.open() && (session_.acknowledged() < session_.sent() || session_.owes_acknowledgement())) set_ticking();
}

}  // namespace troupe::actors

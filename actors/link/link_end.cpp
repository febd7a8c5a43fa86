#include "actors/link/link_end.hpp"

#include <algorithm>

namespace troupe::actors {
namespace {

constexpr Table<v1::Parcel> kOutbox{"outbox"};

// An acknowledgement waits up to one tick for a parcel to ride on.
constexpr auto kLinkTick = std::chrono::milliseconds(250);
constexpr uint32_t kSilentTicksBeforeResend = 4;

constexpr size_t kFrameBytes = size_t{256} << 10;
constexpr uint64_t kAcknowledgementsPerTurn = 10'000;

}  // namespace

void LinkEnd::on(const v1::LinkConnected& /*connected*/, Turn& turn) {
  state_.set_transmitted(state_.acknowledged());
  transmit_backlog(turn);
  keep_ticking(turn);
}

void LinkEnd::on(const v1::Frame& frame, Turn& turn) {
  acknowledged(frame.received(), turn);

  uint64_t number = frame.first();
  for (const v1::Parcel& parcel : frame.parcels()) {
    state_.set_owes_acknowledgement(true);
    if (number++ != state_.received() + 1) continue;
    state_.set_received(state_.received() + 1);
    receive(parcel, turn);
  }
  if (state_.transmitted() < state_.sent()) transmit_backlog(turn);
  keep_ticking(turn);
}

void LinkEnd::on(const v1::LinkTick& /*tick*/, Turn& turn) {
  state_.set_ticking(false);
  if (state_.acknowledged() < state_.sent()) state_.set_silent_ticks(state_.silent_ticks() + 1);
  if (state_.silent_ticks() >= kSilentTicksBeforeResend) {
    state_.set_silent_ticks(0);
    state_.set_transmitted(state_.acknowledged());
  }
  if (state_.transmitted() < state_.sent() || state_.owes_acknowledgement()) transmit_backlog(turn);
  keep_ticking(turn);
}

// Any other message's sender is told too, and fails its own operation.
void LinkEnd::on(const v1::MessageDropped& dropped, Turn& turn) {
  if (!dropped_as<v1::LinkTick>(dropped)) return;
  state_.set_ticking(false);
  keep_ticking(turn);
}

void LinkEnd::send(v1::Parcel parcel, Turn& turn) {
  state_.set_sent(state_.sent() + 1);
  turn.put(kOutbox, ordered(state_.sent()), parcel);
  if (state_.transmitted() + 1 == state_.sent()) {
    v1::Frame frame;
    *frame.add_parcels() = std::move(parcel);
    transmit(std::move(frame), turn);
  }
  keep_ticking(turn);
}

void LinkEnd::acknowledged(uint64_t number, Turn& turn) {
  number = std::min({number, state_.sent(), state_.acknowledged() + kAcknowledgementsPerTurn});
  while (state_.acknowledged() < number) {
    state_.set_acknowledged(state_.acknowledged() + 1);
    state_.set_silent_ticks(0);
    turn.remove(kOutbox, ordered(state_.acknowledged()));
  }
  state_.set_transmitted(std::max(state_.transmitted(), state_.acknowledged()));
}

void LinkEnd::transmit_backlog(Turn& turn) {
  v1::Frame frame;
  size_t bytes = 0;
  for (uint64_t number = state_.transmitted() + 1; number <= state_.sent(); ++number) {
    v1::Parcel parcel = turn.get(kOutbox, ordered(number));
    bytes += parcel.ByteSizeLong();
    if (bytes > kFrameBytes && !frame.parcels().empty()) break;
    *frame.add_parcels() = std::move(parcel);
  }
  transmit(std::move(frame), turn);
}

void LinkEnd::transmit(v1::Frame frame, Turn& turn) {
  frame.set_first(state_.transmitted() + 1);
  frame.set_received(state_.received());
  state_.set_transmitted(state_.transmitted() + frame.parcels_size());
  state_.set_owes_acknowledgement(false);
  turn.transmit(std::move(frame));
}

void LinkEnd::keep_ticking(Turn& turn) {
  const bool unsettled = state_.acknowledged() < state_.sent() || state_.owes_acknowledgement();
  if (!unsettled || state_.ticking()) return;
  state_.set_ticking(true);
  turn.set_timer("tick", kLinkTick, v1::LinkTick());
}

}  // namespace troupe::actors

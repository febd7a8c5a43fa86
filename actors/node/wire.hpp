// What both ends of the gRPC services share. It includes gRPC.
#pragma once

#include <grpcpp/support/status.h>

#include <memory>
#include <mutex>

#include "actors/node/line.hpp"
#include "proto/node.pb.h"

namespace troupe::actors {

grpc::Status to_status(const entity::Refusal& refusal);
entity::Refusal to_refusal(const grpc::Status& status);

// A line on either end of a gRPC stream. It keeps itself until gRPC is done with it.
template <class Reactor>
class StreamLine : public Reactor, public Line {
 public:
  void send(entity::Body message) override {
    v1::Packed packed = entity::pack(*message);
    const std::scoped_lock lock(mutex_);
    if (closed_) return;
    waiting_bytes_ += packed.value().size() + packed.type().size();
    if (waiting_bytes_ > kMaxWaitingBytes) return shut({entity::Refusal::Code::busy, "the other end does not read"});
    *waiting_.add_packets() = std::move(packed);
    if (!writing_) write();
  }

  bool congested() const override {
    const std::scoped_lock lock(mutex_);
    return writing_;
  }

  void close(const entity::Refusal& why) override {
    const std::scoped_lock lock(mutex_);
    shut(why);
  }

  void OnWriteDone(bool written) override {
    const std::scoped_lock lock(mutex_);
    writing_ = false;
    if (written && !closed_ && !waiting_.packets().empty()) write();
  }

  void OnReadDone(bool more) override {
    for (int i = 0; more && i < received_.packets_size(); ++i) {
      entity::Reply message = unpack_received(received_.packets(i));
      if (!message) return close(message.error());
      listener_.received(*std::move(message));
    }
    const std::scoped_lock lock(mutex_);
    if (closed_) return;
    closed_ = !more;
    more ? this->StartRead(&received_) : end(std::nullopt, writing_);
  }

 protected:
  void listen(std::shared_ptr<Line> self, Listener listener) {
    self_ = std::move(self);
    listener_ = std::move(listener);
    const std::scoped_lock lock(mutex_);
    if (!closed_) this->StartRead(&received_);
  }

  void done(const entity::Refusal& why) {
    const std::shared_ptr<Line> last = std::move(self_);
    if (const Listener listener = std::move(listener_); listener.closed) listener.closed(why);
  }

 private:
  static constexpr size_t kMaxWaitingBytes = size_t{32} << 20;

  // Called once. Without a reason, the other end has closed the stream.
  virtual void end(const std::optional<entity::Refusal>& why, bool writing) = 0;

  void write() {
    in_flight_.Clear();
    in_flight_.Swap(&waiting_);
    waiting_bytes_ = 0;
    writing_ = true;
    this->StartWrite(&in_flight_);
  }

  void shut(const entity::Refusal& why) {
    if (!std::exchange(closed_, true)) end(why, writing_);
  }

  std::shared_ptr<Line> self_;
  Listener listener_;
  v1::Packets received_;

  mutable std::mutex mutex_;
  v1::Packets in_flight_;
  v1::Packets waiting_;
  size_t waiting_bytes_ = 0;
  bool writing_ = false;
  bool closed_ = false;
};

}  // namespace troupe::actors

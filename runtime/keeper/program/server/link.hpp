#pragma once

#include <fcntl.h>

#include <functional>
#include <optional>

#include "runtime/keeper/channel.hpp"
#include "runtime/keeper/program/server/event_loop.hpp"

namespace troupe::keeper {

// A channel on the event loop: sending never blocks, and messages come as calls. The end is reported once, and never
// from inside `send`. A callback gets rid of the link with EventLoop::dispose.
template <typename Incoming>
class Link {
 public:
  Link(EventLoop& loop, Channel channel, std::function<void(Incoming&)> on_message, std::function<void()> on_end)
      : channel_(std::move(channel)), on_message_(std::move(on_message)), on_end_(std::move(on_end)) {
    fcntl(channel_.socket(), F_SETFL, O_NONBLOCK);
    watch_.emplace(loop, channel_.socket(), [this] { serve(); });
  }

  bool ended() const { return !watch_; }

  void send(const google::protobuf::MessageLite& message, std::vector<Descriptor> descriptors = {}) {
    if (ended()) return;
    channel_.send(message, std::move(descriptors));
    watch_->await_writable(channel_.has_unsent());
  }

 private:
  void serve() {
    channel_.flush();
    watch_->await_writable(channel_.has_unsent());
    if (!channel_.fill()) {
      watch_.reset();
      return on_end_();
    }
    for (Incoming message; channel_.next(message);) on_message_(message);
  }

  Channel channel_;
  std::function<void(Incoming&)> on_message_;
  std::function<void()> on_end_;
  std::optional<EventLoop::Watch> watch_;
};

}  // namespace troupe::keeper

#include "actors/peer/switchboard.hpp"

#include <fmt/core.h>

#include <atomic>
#include <random>

#include "actors/addresses.hpp"
#include "actors/node/desk.hpp"
#include "actors/peer/roster.hpp"

namespace troupe::actors {
namespace {

using namespace std::chrono_literals;
using entity::Refusal;
using std::chrono::steady_clock;

constexpr int kMissedHeartbeats = 5;
constexpr size_t kMaxHeartbeatBytes = size_t{256} << 10;

// One direction of a line within the process.
class DirectLine final : public Line {
 public:
  explicit DirectLine(Listener far_end) : far_end_(std::make_shared<const Listener>(std::move(far_end))) {}

  void send(entity::Body message) override {
    if (const auto listener = far_end(false)) listener->received(std::move(message));
  }
  bool congested() const override { return false; }
  void close(const Refusal& why) override {
    if (const auto listener = far_end(true)) listener->closed(why);
  }

 private:
  std::shared_ptr<const Listener> far_end(bool last) {
    const std::scoped_lock lock(mutex_);
    return last ? std::move(far_end_) : far_end_;
  }

  std::mutex mutex_;
  std::shared_ptr<const Listener> far_end_;
};

}  // namespace

struct Switchboard::Attachment {
  v1::Identity node;  // Without a key for this node's own worker.
  std::shared_ptr<Line> line;
  Address peer = peer_address(node.name());
  std::atomic<bool> current = false;
  // These need the switchboard's mutex.
  uint64_t number = 0;
  std::shared_ptr<const v1::Heartbeat> heartbeat;
  Instant heard;
};

Switchboard::Switchboard(Parts parts)
    : parts_(std::move(parts)),
      last_number_(uint64_t{std::random_device()()} << 31),
      routine_("links", [this] { return inspect(); }) {
  routine_.start();
}

Line::Listener Switchboard::accept(v1::Identity node, std::shared_ptr<Line> line) {
  const auto attachment = std::make_shared<Attachment>(std::move(node), std::move(line));
  return {[this, attachment](entity::Body message) { receive(attachment, std::move(message)); },
          [this, attachment](const Refusal& why) {
            detach(*attachment);
            attachment->line->close(why);
          }};
}

std::shared_ptr<Line> Switchboard::open_own_line(Line::Listener worker) {
  v1::Identity self;
  self.set_name(parts_.membership.name());
  return std::make_shared<DirectLine>(accept(std::move(self), std::make_shared<DirectLine>(std::move(worker))));
}

void Switchboard::receive(const std::shared_ptr<Attachment>& attachment, entity::Body message) {
  if (message->GetDescriptor() == v1::Frame::descriptor()) {
    if (attachment->current) parts_.leadership.post(attachment->peer, std::move(message));
  } else if (auto heartbeat = std::dynamic_pointer_cast<const v1::Heartbeat>(message)) {
    hear(attachment, std::move(heartbeat));
  } else if (const auto* answer = dynamic_cast<const v1::LinkAnswer*>(message.get())) {
    settle(*attachment, *answer);
  } else {
    attachment->line->close({Refusal::Code::invalid, "a link does not carry " + message->GetTypeName()});
  }
}

void Switchboard::hear(const std::shared_ptr<Attachment>& attachment, std::shared_ptr<const v1::Heartbeat> heartbeat) {
  Line& line = *attachment->line;
  const auto view = parts_.membership.view();
  if (!interoperates(heartbeat->protocol())) {
    return line.close({Refusal::Code::refused, fmt::format("it speaks protocol {} and this coordinator {}; upgrade one "
                                                           "release at a time",
                                                           heartbeat->protocol(), kProtocol)});
  }
  if (heartbeat->ByteSizeLong() > kMaxHeartbeatBytes) {
    return line.close({Refusal::Code::refused, "its heartbeat is past the limit of 256 KiB"});
  }
  if (heartbeat->incarnation() > view->incarnation()) {
    return line.close(
        {Refusal::Code::refused, "the cluster was restored elsewhere, and this coordinator is not of it"});
  }

  const bool reports = heartbeat->has_coordinator();
  std::unique_lock lock(mutex_);
  attachment->heartbeat = std::move(heartbeat);
  attachment->heard = steady_clock::now();
  const bool is_first = attachment->number == 0;
  std::shared_ptr<Attachment> former = closed_ ? attachment : nullptr;
  if (is_first && !closed_) {
    attachment->number = ++last_number_;
    attachment->current = true;
    former = std::exchange(attached_[attachment->node.name()], attachment);
    if (former) former->current = false;
    tell_peer(attachment->node.name(), false);
  }
  lock.unlock();

  if (former) former->line->close({Refusal::Code::unavailable, "the line is no longer in use"});
  if (is_first) line.send(view);
  if (reports) parts_.coordinator_reported();
}

void Switchboard::detach(const Attachment& attachment) {
  {
    const std::scoped_lock lock(mutex_);
    const auto found = attached_.find(attachment.node.name());
    if (found != attached_.end() && found->second.get() == &attachment) {
      found->second->current = false;
      attached_.erase(found);
      tell_peer(attachment.node.name(), false);
    }
  }
  fail_calls([&](const PendingCall& call) { return call.attachment == &attachment; },
             {Refusal::Code::unavailable, "its link broke"});
}

void Switchboard::transmit(entity::Body frame) {
  std::unique_lock lock(mutex_);
  const auto found = attached_.find(static_cast<const v1::Frame&>(*frame).node());
  if (found == attached_.end()) return;
  const std::shared_ptr<Line> line = found->second->line;
  lock.unlock();
  line->send(std::move(frame));
}

// A peer whose admission is still on its way is not in the roster yet.
void Switchboard::begin_term() {
  tell_peers(true);
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, attachment] : attached_) tell_peer(name, false);
}

void Switchboard::tell_peers(bool new_leader) {
  for (const auto& [name, state] : read_roster(parts_.store)) {
    const std::scoped_lock lock(mutex_);
    const auto found = attached_.find(name);
    const uint64_t connection = found == attached_.end() ? 0 : found->second->number;
    if (new_leader || connection != state.connection()) tell_peer(name, new_leader);
  }
}

void Switchboard::tell_peer(const std::string& node, bool new_leader) {
  v1::LinkChanged changed;
  if (const auto found = attached_.find(node); found != attached_.end()) changed.set_connection(found->second->number);
  changed.set_new_leader(new_leader);
  parts_.leadership.post(peer_address(node), make_body(std::move(changed)));
}

entity::Duration Switchboard::inspect() {
  std::unique_lock lock(mutex_);
  const auto attached = attached_;
  lock.unlock();
  for (const auto& [name, attachment] : attached) inspect(*attachment);
  if (parts_.leadership.kernel()) tell_peers(false);

  const Instant now = steady_clock::now();
  fail_calls([&](const PendingCall& call) { return call.deadline <= now; },
             {Refusal::Code::busy, "it did not answer in time"});
  return 1s;
}

void Switchboard::inspect(Attachment& attachment) {
  if (attachment.node.key().empty()) return;
  std::unique_lock lock(mutex_);
  const auto heartbeat = attachment.heartbeat;
  const auto silence = steady_clock::now() - attachment.heard;
  lock.unlock();

  const auto view = parts_.membership.view();
  const std::chrono::milliseconds interval(view->settings().settings().heartbeat_interval_ms());
  auto standing = parts_.gate.vet(attachment.node);
  if (silence > std::max<std::chrono::milliseconds>(kMissedHeartbeats * interval, 2s)) {
    standing = refusal(Refusal::Code::unavailable, "its heartbeats have stopped");
  }
  if (!standing) {
    detach(attachment);
    attachment.line->close(standing.error());
  } else if (std::pair(heartbeat->incarnation(), heartbeat->view_version()) <
             std::pair(view->incarnation(), view->version())) {
    attachment.line->send(view);
  }
}

void Switchboard::close() {
  routine_.stop();
  std::unique_lock lock(mutex_);
  closed_ = true;
  const auto attached = attached_;
  lock.unlock();
  for (const auto& [name, attachment] : attached) {
    detach(*attachment);
    attachment->line->close({Refusal::Code::unavailable, "the coordinator is stopping"});
  }
}

Switchboard::Heartbeats Switchboard::heartbeats() const {
  Heartbeats latest;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, attachment] : attached_) latest.emplace_hint(latest.end(), name, attachment->heartbeat);
  return latest;
}

std::shared_ptr<const v1::Heartbeat> Switchboard::heartbeat(std::string_view node) const {
  const std::scoped_lock lock(mutex_);
  const auto found = attached_.find(node);
  return found == attached_.end() ? nullptr : found->second->heartbeat;
}

void Switchboard::call(const std::string& node, const entity::Message& request, std::chrono::milliseconds patience,
                       Respond respond) {
  v1::LinkCall call;
  *call.mutable_request() = entity::pack(request);
  std::unique_lock lock(mutex_);
  const auto found = attached_.find(node);
  if (found == attached_.end()) {
    lock.unlock();
    return respond(refusal(Refusal::Code::unavailable, "it has no link"));
  }
  const std::shared_ptr<Line> line = found->second->line;
  call.set_number(++last_number_);
  calls_[call.number()] = {found->second.get(), steady_clock::now() + patience, std::move(respond)};
  lock.unlock();
  line->send(make_body(std::move(call)));
}

void Switchboard::settle(const Attachment& attachment, const v1::LinkAnswer& answer) {
  std::unique_lock lock(mutex_);
  const auto found = calls_.find(answer.number());
  if (found == calls_.end() || found->second.attachment != &attachment) return;
  const Respond respond = std::move(calls_.extract(found).mapped().respond);
  lock.unlock();
  if (answer.has_response()) return respond(unpack_received(answer.response()));
  respond(refusal(answer.not_found() ? Refusal::Code::not_found : Refusal::Code::refused, answer.refusal()));
}

void Switchboard::fail_calls(const std::function<bool(const PendingCall&)>& which, const Refusal& why) {
  std::vector<Respond> failed;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(calls_, [&](const auto& call) {
      if (!which(call.second)) return false;
      failed.push_back(call.second.respond);
      return true;
    });
  }
  for (const Respond& respond : failed) respond(std::unexpected(why));
}

}  // namespace troupe::actors

#include "actors/link/uplink.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>

#include "proto/link.pb.h"

namespace troupe::actors {
namespace {

using namespace std::chrono_literals;
using entity::Refusal;
using std::chrono::steady_clock;

constexpr auto kReconnectInterval = 200ms;
// A line stays open this long beside the one that replaces it, so that the node never seems lost in between.
constexpr auto kLineOverlap = 2s;
constexpr auto kRedialInterval = 15s;
constexpr auto kIsolationBeforeDoubt = 2s;

}  // namespace

struct Uplink::Connection {
  Membership::Contact contact;  // Without a `control` for this node's own coordinator.
  std::shared_ptr<Line> line;
  Instant opened = steady_clock::now();
  std::optional<Instant> superseded;
  std::atomic<bool> answered = false;
  std::atomic<bool> closed = false;
};

Uplink::Uplink(Parts parts) : parts_(std::move(parts)), routine_("link", [this] { return tend(); }) {}

void Uplink::stop() {
  routine_.stop();
  resolver_.drain();
  for (const auto& connection : connections_) connection->line->close({Refusal::Code::unavailable, "it is stopping"});
  connections_.clear();
  std::unique_lock lock(mutex_);
  line_closed_.wait(lock, [this] { return open_lines_ == 0; });
  route_.reset();
}

void Uplink::transmit(entity::Body frame) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Connection> route = route_;
  lock.unlock();
  if (route) route->line->send(std::move(frame));
}

entity::Duration Uplink::tend() {
  std::unique_lock lock(mutex_);
  const std::vector<v1::ClusterView> views = std::exchange(offered_views_, {});
  lock.unlock();
  for (const v1::ClusterView& view : views) parts_.membership.accept(view);
  Membership::Contacts wanted = *parts_.membership.others();
  if (parts_.open_own_line) wanted.push_back({.name = parts_.membership.name()});
  tend_lines(wanted);

  const entity::Body heartbeat = make_body(parts_.heartbeat());
  bool any_closed = false;
  for (const auto& connection : connections_) {
    if (connection->answered || !connection->line->congested()) connection->line->send(heartbeat);
    any_closed = any_closed || connection->closed;
    const bool counts = connection->contact.control || wanted.size() == 1;
    if (counts && connection->answered && !connection->closed) last_in_touch_ = steady_clock::now();
  }
  if (steady_clock::now() > last_in_touch_ + kIsolationBeforeDoubt) parts_.doubt("");
  const std::chrono::milliseconds interval(parts_.membership.settings().heartbeat_interval_ms());
  return any_closed ? std::min(interval, kReconnectInterval) : interval;
}

void Uplink::tend_lines(const Membership::Contacts& wanted) {
  const Instant now = steady_clock::now();
  for (const auto& connection : connections_) {
    const auto& contact = connection->contact;
    if (!connection->superseded && std::ranges::count(wanted, contact.control, &Membership::Contact::control) == 0) {
      connection->superseded = now;
    }
    if (connection->superseded && (!connection->answered || now > *connection->superseded + kLineOverlap)) {
      connection->line->close({Refusal::Code::unavailable, "it has another line"});
    } else if (!connection->answered && !connection->superseded && now > connection->opened + kRedialInterval) {
      // Resolving a name may take longer than a heartbeat can wait.
      connection->opened = now;
      resolver_.run([this, name = contact.name] { parts_.membership.redial(name); });
    }
  }
  std::erase_if(connections_, [&](const auto& connection) {
    return connection->closed && (connection->superseded || now >= connection->opened + kReconnectInterval);
  });
  for (const Membership::Contact& contact : wanted) {
    const auto serves = [&](const auto& connection) { return connection->contact.control == contact.control; };
    if (std::ranges::none_of(connections_, serves)) open(contact);
  }
}

void Uplink::open(const Membership::Contact& contact) {
  const auto connection = std::make_shared<Connection>(contact);
  {
    const std::scoped_lock lock(mutex_);
    ++open_lines_;
  }
  // Nothing is received before the first heartbeat is sent, and so before `line` is set.
  Line::Listener listener{[this, connection](entity::Body message) { receive(connection, std::move(message)); },
                          [this, connection](const Refusal& why) { closed(*connection, why); }};
  connection->line =
      contact.control ? contact.control->open_line(std::move(listener)) : parts_.open_own_line(std::move(listener));
  connections_.push_back(connection);
}

void Uplink::receive(const std::shared_ptr<Connection>& connection, entity::Body message) {
  // The heartbeat that opened the line may have waited long for it.
  if (!connection->answered.exchange(true)) routine_.poke();

  if (const auto* frame = dynamic_cast<const v1::Frame*>(message.get())) {
    {
      const std::scoped_lock lock(mutex_);
      if (frame->round() < route_round_) return;
      route_round_ = frame->round();
      route_ = connection;
    }
    parts_.deliver(std::move(message));
  } else if (const auto* call = dynamic_cast<const v1::LinkCall*>(message.get())) {
    answer(connection, *call);
  } else if (const auto* view = dynamic_cast<const v1::ClusterView*>(message.get())) {
    const std::scoped_lock lock(mutex_);
    offered_views_.push_back(*view);
    routine_.poke();
  }
}

void Uplink::answer(const std::shared_ptr<Connection>& connection, const v1::LinkCall& call) {
  const auto respond = [connection, number = call.number()](const Reply& reply) {
    v1::LinkAnswer answer;
    answer.set_number(number);
    if (reply) {
      *answer.mutable_response() = entity::pack(**reply);
    } else {
      answer.set_not_found(reply.error().code == Refusal::Code::not_found);
      answer.set_refusal(reply.error().message);
    }
    connection->line->send(make_body(std::move(answer)));
  };
  const Reply request = unpack_received(call.request());
  if (!request) return respond(request);
  v1::Identity coordinator;
  coordinator.set_rank(v1::Identity::COORDINATOR);
  const auto service = parts_.desk.find(**request, coordinator);
  service ? (*service)->serve(*request, coordinator, respond) : respond(std::unexpected(service.error()));
}

void Uplink::closed(Connection& connection, const Refusal& why) {
  if (why.code == Refusal::Code::denied) parts_.doubt(connection.contact.address);
  const std::scoped_lock lock(mutex_);
  const bool refused = why.code == Refusal::Code::denied || why.code == Refusal::Code::refused;
  if (refused && std::exchange(last_refusal_, why.message) != why.message) {
    spdlog::warn("the coordinator {} refuses this node's link: {}", connection.contact.name, why.message);
  }
  connection.closed = true;
  routine_.poke();
  --open_lines_;
  line_closed_.notify_all();
}

}  // namespace troupe::actors

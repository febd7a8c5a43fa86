#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "actors/api/gate.hpp"
#include "actors/api/leadership.hpp"
#include "actors/node/line.hpp"
#include "actors/node/membership.hpp"
#include "runtime/entity/routine.hpp"

namespace troupe::actors {

// A coordinator's lines to the nodes. Every coordinator hears their heartbeats and can ask them things; the leader also
// carries the frames of its peer entities. Safe to call from any thread.
class Switchboard {
 public:
  struct Parts {
    const storage::Reader& store;
    const Leadership& leadership;
    const Membership& membership;
    const Gate& gate;
    std::function<void()> coordinator_reported;
  };

  explicit Switchboard(Parts parts);

  // The line replaces the node's former one with its first heartbeat.
  Line::Listener accept(v1::Identity node, std::shared_ptr<Line> line);
  // A line to the worker in this process.
  std::shared_ptr<Line> open_own_line(Line::Listener worker);

  void transmit(entity::Body frame);
  // Tells each peer entity of its line, with a fresh lease.
  void begin_term();
  // Closes the lines of nodes that are silent or revoked, and hands out a new view.
  void review() { routine_.poke(); }
  void close();

  // The latest of each node that has a line.
  using Heartbeats = std::map<std::string, std::shared_ptr<const v1::Heartbeat>>;
  Heartbeats heartbeats() const;
  std::shared_ptr<const v1::Heartbeat> heartbeat(std::string_view node) const;

  // Refused as `unavailable` if the node has no line, and as `busy` if it does not answer in time.
  void call(const std::string& node, const entity::Message& request, std::chrono::milliseconds patience,
            entity::Respond respond);

 private:
  struct Attachment;
  using Instant = std::chrono::steady_clock::time_point;
  struct PendingCall {
    const Attachment* attachment;
    Instant deadline;
    entity::Respond respond;
  };

  void receive(const std::shared_ptr<Attachment>& attachment, entity::Body message);
  void hear(const std::shared_ptr<Attachment>& attachment, std::shared_ptr<const v1::Heartbeat> heartbeat);
  void settle(const Attachment& attachment, const v1::LinkAnswer& answer);
  void detach(const Attachment& attachment);
  void fail_calls(const std::function<bool(const PendingCall&)>& which, const entity::Refusal& why);

  entity::Duration inspect();
  void inspect(Attachment& attachment);
  void tell_peers(bool new_leader);
  // Needs `mutex_`, which keeps a node's changes in order.
  void tell_peer(const std::string& node, bool new_leader);

  const Parts parts_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Attachment>, std::less<>> attached_;
  std::map<uint64_t, PendingCall> calls_;
  uint64_t last_number_;  // Of lines and calls. It starts at random, since peers remember it across leaders.
  bool closed_ = false;
  entity::Routine routine_;
};

}  // namespace troupe::actors

#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "actors/node/desk.hpp"
#include "actors/node/membership.hpp"
#include "runtime/entity/routine.hpp"

namespace troupe::actors {

// Carries the link entity's frames. It keeps a line open to every coordinator and sends heartbeats on all, so a new
// leader needs no reconnection: whichever began the latest round gets the frames. Safe to call from any thread.
class Uplink {
 public:
  struct Parts {
    Membership& membership;
    const Desk& desk;  // What coordinators may ask of this node.
    std::function<void(entity::Body frame)> deliver;
    std::function<v1::Heartbeat()> heartbeat;
    // The coordinator in this process, if there is one.
    std::function<std::shared_ptr<Line>(Line::Listener)> open_own_line;
    // See Enrolment::doubt.
    std::function<void(const std::string& address)> doubt;
  };

  explicit Uplink(Parts parts);
  ~Uplink() { stop(); }

  void start() { routine_.start(); }
  // Closes the lines, which tells the coordinators that the node is leaving.
  void stop();
  // Sends a heartbeat now.
  void poke() { routine_.poke(); }

  void transmit(entity::Body frame);

 private:
  struct Connection;
  using Instant = std::chrono::steady_clock::time_point;

  entity::Duration tend();
  void tend_lines(const Membership::Contacts& wanted);
  void open(const Membership::Contact& contact);
  void receive(const std::shared_ptr<Connection>& connection, entity::Body message);
  void answer(const std::shared_ptr<Connection>& connection, const v1::LinkCall& call);
  void closed(Connection& connection, const entity::Refusal& why);

  const Parts parts_;
  std::list<std::shared_ptr<Connection>> connections_;  // Only the routine's.
  Instant last_in_touch_ = std::chrono::steady_clock::now();

  std::mutex mutex_;
  std::condition_variable line_closed_;
  size_t open_lines_ = 0;
  std::shared_ptr<Connection> route_;
  uint64_t route_round_ = 0;
  std::string last_refusal_;
  std::vector<v1::ClusterView> offered_views_;

  entity::ThreadPool resolver_;
  entity::Routine routine_;
};

}  // namespace troupe::actors

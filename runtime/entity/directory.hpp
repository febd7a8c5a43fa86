#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "runtime/entity/cell.hpp"

namespace troupe::entity {

// The entities that are in memory. One leaves when it no longer exists, when it has been idle for a while, or to
// make room. Not thread-safe.
class Directory {
 public:
  using Activate = std::function<std::unique_ptr<Shell>(const Address&)>;

  explicit Directory(Activate activate) : activate_(std::move(activate)) {}

  void deliver(Delivery delivery);
  // Once for each delivery, when its cell is done with it.
  void finish_delivery(const Address& address, bool exists, Instant now);

  void evict_idle(Instant now);
  std::optional<Instant> next_eviction() const;
  void clear();

  // Deliveries in all mailboxes.
  size_t in_flight() const { return in_flight_; }
  bool active(const Address& address) const { return residents_.contains(address.text()); }

 private:
  struct Idle {
    const std::string* address;
    Instant since;
  };
  struct Resident {
    std::unique_ptr<Shell> shell;
    size_t in_flight = 0;
    std::list<Idle>::iterator idle;  // Set while nothing is in flight.
  };

  void evict_oldest();

  Activate activate_;
  std::unordered_map<std::string, Resident> residents_;
  std::list<Idle> idle_;  // Oldest first.
  size_t in_flight_ = 0;
};

}  // namespace troupe::entity

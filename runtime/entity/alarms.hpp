#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "runtime/entity/delivery.hpp"

namespace troupe::entity {

// Deliveries that wait for a moment: timers, effect retries and requests that wait for a change. Not thread-safe.
class Alarms {
 public:
  // Replaces the alarm with the same receiver, source and sender.
  void set(Instant due, Delivery delivery);
  void cancel(const Address& to, Delivery::Source source, const Address& from);

  // Removes and returns an entity's alarms of one source.
  std::vector<Delivery> take(const Address& to, Delivery::Source source);
  // Removes and returns the earliest alarm, if it is due.
  std::optional<Delivery> take_due(Instant now);

  std::optional<Instant> next_due() const;

 private:
  using Key = std::tuple<Address, Delivery::Source, Address>;
  using Calendar = std::multimap<Instant, Delivery>;

  Delivery remove(std::map<Key, Calendar::iterator>::iterator alarm);

  Calendar calendar_;
  std::map<Key, Calendar::iterator> by_key_;
};

}  // namespace troupe::entity

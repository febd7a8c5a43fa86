#include "runtime/entity/alarms.hpp"

namespace troupe::entity {

void Alarms::set(Instant due, Delivery delivery) {
  cancel(delivery.to, delivery.source, delivery.from);
  Key key{delivery.to, delivery.source, delivery.from};
  by_key_.emplace(std::move(key), calendar_.emplace(due, std::move(delivery)));
}

void Alarms::cancel(const Address& to, Delivery::Source source, const Address& from) {
  if (const auto alarm = by_key_.find({to, source, from}); alarm != by_key_.end()) remove(alarm);
}

std::vector<Delivery> Alarms::take(const Address& to, Delivery::Source source) {
  std::vector<Delivery> taken;
  auto alarm = by_key_.lower_bound({to, source, Address()});
  while (alarm != by_key_.end() && std::get<0>(alarm->first) == to && std::get<1>(alarm->first) == source) {
    taken.push_back(remove(alarm++));
  }
  return taken;
}

std::optional<Delivery> Alarms::take_due(Instant now) {
  if (calendar_.empty() || calendar_.begin()->first > now) return std::nullopt;
  const Delivery& earliest = calendar_.begin()->second;
  return remove(by_key_.find({earliest.to, earliest.source, earliest.from}));
}

std::optional<Instant> Alarms::next_due() const {
  if (calendar_.empty()) return std::nullopt;
  return calendar_.begin()->first;
}

Delivery Alarms::remove(std::map<Key, Calendar::iterator>::iterator alarm) {
  Delivery delivery = std::move(calendar_.extract(alarm->second).mapped());
  by_key_.erase(alarm);
  return delivery;
}

}  // namespace troupe::entity

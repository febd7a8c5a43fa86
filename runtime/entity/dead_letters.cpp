#include "runtime/entity/dead_letters.hpp"

#include <algorithm>

namespace troupe::entity {

void DeadLetters::add(v1::DeadLetterRecord letter) {
  const std::scoped_lock lock(mutex_);
  Route route{letter.from(), letter.to()};
  routes_[std::move(route)].letter = std::move(letter);
  any_ = true;
}

bool DeadLetters::blocks(const Delivery& message) const {
  if (!any_) return false;
  const std::scoped_lock lock(mutex_);
  return routes_.contains({message.from.text(), message.to.text()});
}

void DeadLetters::hold(Delivery message) {
  const std::scoped_lock lock(mutex_);
  Parked& parked = routes_.at({message.from.text(), message.to.text()});
  parked.messages.push_back(std::move(message));
}

std::optional<DeadLetters::Parked> DeadLetters::find(uint64_t number) const {
  const std::scoped_lock lock(mutex_);
  const auto route = locate(number);
  return route == routes_.end() ? std::nullopt : std::optional(route->second);
}

std::optional<DeadLetters::Parked> DeadLetters::take(uint64_t number) {
  const std::scoped_lock lock(mutex_);
  const auto route = locate(number);
  if (route == routes_.end()) return std::nullopt;
  Parked parked = std::move(routes_.extract(route).mapped());
  any_ = !routes_.empty();
  return parked;
}

std::vector<DeadLetters::Parked> DeadLetters::list() const {
  std::vector<Parked> all;
  const std::scoped_lock lock(mutex_);
  all.reserve(routes_.size());
  for (const auto& [route, parked] : routes_) all.push_back(parked);
  return all;
}

std::map<DeadLetters::Route, DeadLetters::Parked>::const_iterator DeadLetters::locate(uint64_t number) const {
  return std::ranges::find(routes_, number, [](const auto& route) { return route.second.letter.number(); });
}

}  // namespace troupe::entity

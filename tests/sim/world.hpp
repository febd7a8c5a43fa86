#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <random>

#include "runtime/entity/clock.hpp"

namespace troupe::sim {

using entity::Duration;

// Virtual time and chance, shared by all machines of one simulation.
class World {
 public:
  explicit World(uint64_t seed) : random(seed) {}

  size_t pick(size_t choices) { return random() % choices; }
  bool chance(double probability) {
    return probability > 0 && static_cast<double>(random() % 1'000'000) < probability * 1'000'000;
  }
  Duration up_to(Duration longest) { return Duration(pick(longest.count())); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[pick(choices.size())];
  }

  // Events that are due together happen in the order given.
  void after(Duration delay, std::function<void()> event) { agenda_.emplace(now + delay, std::move(event)); }
  Duration next_event() const { return agenda_.empty() ? Duration::max() : agenda_.begin()->first; }
  void fire_next_event() { agenda_.extract(agenda_.begin()).mapped()(); }

  Duration now{};
  std::mt19937_64 random;

 private:
  std::multimap<Duration, std::function<void()>> agenda_;
};

}  // namespace troupe::sim

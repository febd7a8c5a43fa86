#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/entity/delivery.hpp"

namespace troupe::entity {

// Parked messages, each with the later ones from the same sender to the same receiver that it holds back.
// Safe to call from any thread.
class DeadLetters {
 public:
  struct Parked {
    v1::DeadLetterRecord letter;
    std::deque<Delivery> messages;  // The letter's own message first.
  };

  void add(v1::DeadLetterRecord letter);

  bool blocks(const Delivery& message) const;
  // Only a message that `blocks`.
  void hold(Delivery message);

  std::optional<Parked> find(uint64_t number) const;
  std::optional<Parked> take(uint64_t number);
  std::vector<Parked> list() const;

 private:
  using Route = std::pair<std::string, std::string>;

  std::map<Route, Parked>::const_iterator locate(uint64_t number) const;

  mutable std::mutex mutex_;
  std::map<Route, Parked> routes_;
  std::atomic<bool> any_ = false;  // Spares every turn the lock.
};

}  // namespace troupe::entity

#pragma once

#include "runtime/entity/rows.hpp"

namespace troupe::entity {

// Changes to a store on which no kernel runs, as when a cluster is founded or restored. They apply together.
class Amendment {
 public:
  explicit Amendment(storage::Store& store);

  // Creates the entity, or replaces its state and keeps its rows.
  void set_state(const Address& address, const Message& state);
  // It arrives after the messages that the store holds, and before any other.
  void send(const Address& to, const Message& message);

  std::expected<void, std::string> apply();

 private:
  storage::Store& store_;
  v1::KernelRecord position_;
  storage::Writes writes_;
};

}  // namespace troupe::entity

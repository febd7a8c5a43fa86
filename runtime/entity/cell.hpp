#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtime/entity/delivery.hpp"
#include "runtime/entity/entity.hpp"

namespace troupe::entity {

class Kernel;

// What became of one delivery, for the kernel to record.
struct Outcome {
  storage::Writes writes;
  Intentions intentions;
  bool changed = false;  // The entity's state or rows differ now.
  size_t bytes = 0;
};

// One active entity. It takes one delivery at a time, on any thread, and holds nothing that the journal lacks.
class Cell {
 public:
  Cell(Kernel& kernel, const Kind& kind, Address address);

  void take(const Delivery& delivery);

 private:
  void dispatch(const Delivery& delivery);
  void fire_timer(const Delivery& timer);
  void weigh_effect_error(const Delivery& failure);
  void settle_letter(const Delivery& verdict);
  void answer(const Delivery& request);

  // Runs the handler and records its turn or, if it fails, sets the delivery aside.
  void handle(const Delivery& delivery);
  Outcome run_handler(const Delivery& delivery);
  void load();
  void save(Outcome& outcome);
  void erase(Outcome& outcome);

  Kernel& kernel_;
  const Kind& kind_;
  Address address_;
  std::unique_ptr<AnyEntity> entity_;       // Null until loaded, and again after a failed turn.
  std::optional<v1::EntityRecord> record_;  // As last written. Absent while the entity does not exist.
  bool crashed_ = false;
};

// Runs one cell. Dropping it ends the actor after the delivery in hand.
class Shell {
 public:
  virtual ~Shell() = default;
  // Queues the delivery; it never runs the cell itself.
  virtual void deliver(Delivery delivery) = 0;
};

}  // namespace troupe::entity

#pragma once

#include <memory>

#include "runtime/entity/cell.hpp"

namespace troupe::entity {

// CAF's scheduler, and the one generic actor that runs a cell on it. No other file includes CAF.
class ActorSystem {
 public:
  explicit ActorSystem(unsigned threads);
  // Waits for every actor to end, which each does once its shell is dropped.
  ~ActorSystem();

  std::unique_ptr<Shell> spawn(std::shared_ptr<Cell> cell);

 private:
  struct Caf;
  std::unique_ptr<Caf> caf_;
};

}  // namespace troupe::entity

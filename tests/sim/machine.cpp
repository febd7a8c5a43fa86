#include "tests/sim/machine.hpp"

#include <algorithm>

namespace troupe::sim {

Machine::Machine(World& world, Kinds kinds, entity::KernelLimits limits) : Stage(world, std::move(kinds), limits) {
  restart();
}

void Machine::settle() {
  while (next_due() <= world_.now) {
    take_turn();
    advance();
  }
}

void Machine::run_for(Duration duration) {
  const Duration end = world_.now + duration;
  for (settle(); world_.now < end; settle()) world_.now = std::min(next_due(), end);
}

Machine::Pending Machine::ask(entity::Kernel::Request request) {
  auto pending = std::make_shared<std::optional<entity::Reply>>();
  kernel().ask(std::move(request), [pending](entity::Reply reply) { *pending = std::move(reply); });
  return pending;
}

}  // namespace troupe::sim

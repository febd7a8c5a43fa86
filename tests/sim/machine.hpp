#pragma once

#include <optional>

#include "tests/sim/memory_journal.hpp"
#include "tests/sim/stage.hpp"

namespace troupe::sim {

// One kernel on a journal of its own, for tests that need no cluster.
class Machine final : public Stage {
 public:
  Machine(World& world, Kinds kinds, entity::KernelLimits limits = {});
  ~Machine() override { close(); }

  // Loses all that is not committed, and recovers from the journal.
  void restart(std::string suspect = {}) { open(journal, std::move(suspect)); }

  // Takes turns and commits until nothing more happens without time passing.
  void settle();
  // The same while time passes.
  void run_for(Duration duration);

  // Set once the reply has come.
  using Pending = std::shared_ptr<std::optional<entity::Reply>>;
  Pending ask(entity::Kernel::Request request);

  MemoryJournal journal;
};

}  // namespace troupe::sim

// What must hold of a cluster once its faults have ended. Each check throws a Violation.
#pragma once

#include "tests/sim/simulation.hpp"

namespace troupe::sim {

// Waits until only steps of more than an hour run. By then no job that could run waits beside a free slot.
void check_no_slot_idles(Simulation& cluster);
// Each acknowledged run exists, and ends with counts that match its jobs.
void check_all_work_ends(Simulation& cluster);
// Replicas agree, and no dead letter, message, effect, offer, ticket, parcel, agent or sandbox remains.
void check_nothing_is_left(Simulation& cluster);

}  // namespace troupe::sim

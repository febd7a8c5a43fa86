#pragma once

#include <optional>
#include <string>

#include "actors/kinds.hpp"
#include "proto/scheduler.pb.h"

namespace troupe::actors {

inline constexpr Table<v1::Queue> kQueues{"queues"};
inline constexpr Table<v1::Ticket> kTickets{"tickets"};

// The scheduler's waiting jobs, as rows: one queue for each demand. No call depends on how many wait.
//
// The queues that some peer matches take turns in a rotation. Within a queue, lanes take turns, so one run's 100,000
// jobs do not hold back another run's one.
class Queues {
 public:
  // The front is for a job whose offer was refused: it has had its turn, and keeps it.
  enum class End { front, back };

  Queues(v1::SchedulerState& state, Turn& turn) : state_(state), turn_(turn) {}

  // Absent while nothing waits with this demand.
  std::optional<v1::Queue> find(const v1::Demand& demand) const;

  // Queues the job and stores its ticket.
  void add(const std::string& job, v1::Ticket ticket, End end);
  // The job whose turn is next.
  std::string front(const v1::Queue& queue) const;
  // Takes a job out of its queue, but leaves its ticket. `served` is for the job at the front.
  void remove(const v1::Ticket& ticket, bool served);

  // Notes since when no peer could serve the queue.
  void mark_unmatched(v1::Queue queue);

  uint64_t rotation_size() const { return state_.rotation_end() - state_.rotation_begin(); }
  void join_rotation(v1::Queue queue);
  // The first queue of the rotation, or nothing if it has ended since it joined.
  std::optional<v1::Queue> first_in_rotation() const;
  // Moves the first queue to the back.
  void rotate();
  void drop_first_in_rotation();

 private:
  void save(const v1::Queue& queue) { turn_.put(kQueues, queue.demand().SerializeAsString(), queue); }
  void push(const v1::RotationPlace& place);
  v1::RotationPlace pop();
  uint64_t next_number();

  v1::SchedulerState& state_;
  Turn& turn_;
};

}  // namespace troupe::actors

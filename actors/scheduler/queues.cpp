#include "actors/scheduler/queues.hpp"

#include <algorithm>

namespace troupe::actors {
namespace {

constexpr Table<v1::QueueEntry> kQueueEntries{"entries"};  // By queue, rank and arrival.
constexpr Table<v1::Lane> kLanes{"lanes"};                 // By queue and lane.
constexpr Table<v1::RotationPlace> kRotation{"rotation"};

uint64_t served_rank(const v1::Queue& queue) {
  return queue.last_served().empty() ? 0 : entity::from_ordered(queue.last_served().substr(sizeof(uint64_t)));
}

std::string lane_key(const v1::Queue& queue, const v1::Ticket& ticket) {
  return ordered(queue.number()) + ticket.request().lane();
}

}  // namespace

std::optional<v1::Queue> Queues::find(const v1::Demand& demand) const {
  return turn_.find(kQueues, demand.SerializeAsString());
}

void Queues::add(const std::string& job, v1::Ticket ticket, End end) {
  const v1::Demand& demand = ticket.request().demand();
  v1::Queue queue = find(demand).value_or(v1::Queue());
  if (queue.length() == 0) {
    queue.set_number(next_number());
    *queue.mutable_demand() = demand;
  }
  queue.set_length(queue.length() + 1);
  if (end == End::front) queue.clear_last_served();
  save(queue);

  v1::Lane lane = turn_.find(kLanes, lane_key(queue, ticket)).value_or(v1::Lane());
  lane.set_last_rank(std::max(lane.last_rank(), served_rank(queue)) + 1);
  lane.set_length(lane.length() + 1);
  turn_.put(kLanes, lane_key(queue, ticket), lane);

  v1::QueueEntry entry;
  entry.set_job(job);
  ticket.set_entry(ordered(queue.number()) + ordered(end == End::front ? 0 : lane.last_rank()) +
                   ordered(next_number()));
  turn_.put(kQueueEntries, ticket.entry(), entry);
  turn_.put(kTickets, job, ticket);
}

std::string Queues::front(const v1::Queue& queue) const {
  // Starting after the last one served skips the deleted entries before it.
  return turn_.scan(kQueueEntries, ordered(queue.number()), queue.last_served() + '\0', 1).at(0).value.job();
}

void Queues::remove(const v1::Ticket& ticket, bool served) {
  const std::string key = ticket.request().demand().SerializeAsString();
  v1::Queue queue = turn_.get(kQueues, key);
  queue.set_length(queue.length() - 1);
  if (served) queue.set_last_served(ticket.entry());
  queue.length() == 0 ? turn_.remove(kQueues, key) : save(queue);

  v1::Lane lane = turn_.get(kLanes, lane_key(queue, ticket));
  lane.set_length(lane.length() - 1);
  lane.length() == 0 ? turn_.remove(kLanes, lane_key(queue, ticket)) : turn_.put(kLanes, lane_key(queue, ticket), lane);

  turn_.remove(kQueueEntries, ticket.entry());
}

void Queues::mark_unmatched(v1::Queue queue) {
  if (queue.unmatched_since_us() != 0) return;
  queue.set_unmatched_since_us(turn_.now().time_since_epoch().count());
  save(queue);
}

void Queues::join_rotation(v1::Queue queue) {
  const bool was_in = queue.in_rotation();
  if (was_in && queue.unmatched_since_us() == 0) return;
  queue.set_in_rotation(true);
  queue.clear_unmatched_since_us();
  save(queue);
  if (was_in) return;
  v1::RotationPlace place;
  *place.mutable_demand() = queue.demand();
  place.set_queue(queue.number());
  push(place);
}

std::optional<v1::Queue> Queues::first_in_rotation() const {
  const v1::RotationPlace place = turn_.get(kRotation, ordered(state_.rotation_begin()));
  std::optional<v1::Queue> queue = find(place.demand());
  return queue && queue->number() == place.queue() ? queue : std::nullopt;
}

void Queues::rotate() {
  if (rotation_size() > 1) push(pop());
}

void Queues::drop_first_in_rotation() {
  if (std::optional<v1::Queue> queue = first_in_rotation()) {
    queue->set_in_rotation(false);
    save(*queue);
  }
  pop();
}

void Queues::push(const v1::RotationPlace& place) {
  turn_.put(kRotation, ordered(state_.rotation_end()), place);
  state_.set_rotation_end(state_.rotation_end() + 1);
}

v1::RotationPlace Queues::pop() {
  const std::string key = ordered(state_.rotation_begin());
  state_.set_rotation_begin(state_.rotation_begin() + 1);
  v1::RotationPlace place = turn_.get(kRotation, key);
  turn_.remove(kRotation, key);
  return place;
}

uint64_t Queues::next_number() {
  state_.set_last_number(state_.last_number() + 1);
  return state_.last_number();
}

}  // namespace troupe::actors

#include "tests/sim/worker.hpp"

#include "actors/addresses.hpp"
#include "proto/link.pb.h"

namespace troupe::sim {

Worker::Worker(World& world, Witness& witness, const std::string& name, uint32_t slots, Kinds kinds)
    : Node(world, name, std::move(kinds)), keeper(world, witness, name, slots) {
  capacity_.set_slots(slots);
  capacity_.add_labels("linux");
  capacity_.add_labels(name);
}

void Worker::start() {
  if (runs()) return;
  keeper.remove_unknown(journal);
  stage.open(journal);
  v1::StartLink start;
  start.set_store(std::to_string(world_.random()));
  stage.kernel().post(actors::link_address(), entity::make_body(std::move(start)));
  stage.kernel().post(actors::scaler_address(), entity::make_body(capacity_));
}

void Worker::crash() {
  stage.close();
  keeper.hang_up();
  ++life_;
  route_ = 0;
  route_round_ = 0;
}

void Worker::work(bool disk_fails) {
  if (keeper.next_due() <= world_.now && (stage.next_due() > world_.now || world_.chance(0.5))) {
    return keeper.serve(stage.kernel());
  }
  if (disk_fails) journal.fault = world_.one_of({MemoryJournal::Fault::keep_batch, MemoryJournal::Fault::lose_batch});
  if (!stage.work()) restart();
  journal.fault = MemoryJournal::Fault::none;
  for (; !stage.effects.empty(); stage.effects.pop_front()) keeper.accept(stage.effects.front());
}

void Worker::replace_store(const MemoryJournal& other) {
  crash();
  journal = other;

  start();
}

void Worker::set_capacity(v1::Capacity capacity) {
  capacity_ = std::move(capacity);
  keeper.slots = capacity_.slots();
  stage.kernel().post(actors::scaler_address(), entity::make_body(capacity_));
}

void Worker::receive(uint64_t connection, const entity::Body& frame) {
  const uint64_t round = static_cast<const v1::Frame&>(*frame).round();
  if (round < route_round_) return;
  route_round_ = round;
  route_ = connection;
  stage.kernel().post(actors::link_address(), frame);
}

}  // namespace troupe::sim

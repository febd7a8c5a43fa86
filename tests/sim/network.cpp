#include "tests/sim/network.hpp"

#include "tests/sim/quorum.hpp"

namespace troupe::sim {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFrameLatency = 200us;
constexpr Duration kHeartbeatSilence = 5s;
constexpr uint64_t kTendingsPerInspection = 5;

}  // namespace

void Network::cut(const Worker& worker, Cut cut, const Coordinator* coordinator) {
  for (Line& line : lines_) {
    if (&line.worker == &worker && (coordinator == nullptr || &line.coordinator == coordinator)) line.cut = cut;
  }
}

void Network::collect(Node& node) {
  for (auto& frames = node.stage.frames; !frames.empty(); frames.pop_front()) {
    const std::string& addressee = static_cast<const v1::Frame&>(*frames.front()).node();
    for (Line& line : lines_) {
      if (&line.worker == &node && line.connection == line.worker.route()) {
        send(line, Cut::up, line.connection, frames.front());
      } else if (&line.coordinator == &node && line.worker.name == addressee) {
        send(line, Cut::down, line.coordinator.connection(addressee), frames.front());
      }
    }
  }
}

void Network::send(Line& line, Cut direction, uint64_t connection, const entity::Body& frame) {
  if (connection == 0) return;
  const auto arrive = [=, this, &line] { deliver(line, direction, connection, frame); };
  if (meddle) {
    for (const Duration delay : meddle(static_cast<const v1::Frame&>(*frame)))
      world_.after(kFrameLatency + delay, arrive);
    return;
  }
  do {
    const Duration delay = world_.chance(faults.late) ? world_.up_to(world_.one_of<Duration>({5ms, 1s})) : 0us;
    if (!world_.chance(faults.lost)) world_.after(kFrameLatency + delay, arrive);
  } while (world_.chance(faults.repeated));
}

// As on a stream, a frame waits out a partition or a pause, and is lost with its connection.
void Network::deliver(Line& line, Cut direction, uint64_t connection, const entity::Body& frame) {
  const bool up = direction == Cut::up;
  if (up ? line.coordinator.connection(line.worker.name) != connection : !line.worker_holds(connection)) return;
  if (line.passes(direction) && !(up && line.coordinator.paused)) {
    return up ? line.coordinator.receive(line.worker.name, frame) : line.worker.receive(connection, frame);
  }
  if (world_.chance(faults.lost)) return;
  const Duration next_try = kReconnectInterval - world_.now % kReconnectInterval;
  world_.after(next_try, [=, this, &line] { deliver(line, direction, connection, frame); });
}

void Network::tend() {
  const bool inspects = ++tendings_ % kTendingsPerInspection == 0;
  const Coordinator* inspected = nullptr;
  for (Line& line : lines_) {
    tend(line, inspects);
    if (inspects && std::exchange(inspected, &line.coordinator) != &line.coordinator && line.coordinator.runs() &&
        line.coordinator.leads()) {
      line.coordinator.tell_peers();
    }
  }
}

bool Network::welcome(const Line& line) {
  return line.worker.incarnation <= line.coordinator.quorum.incarnation && line.coordinator.admits(line.worker.name);
}

// Each end learns that the other has closed only once the way to it is free.
void Network::tend(Line& line, bool vets) {
  Coordinator& coordinator = line.coordinator;
  const uint64_t attached = coordinator.connection(line.worker.name);
  if (!line.worker_holds(line.connection) || (attached != line.connection && line.passes(Cut::down))) {
    line.connection = 0;
  }
  if (!coordinator.runs()) return;

  if (line.connection == 0 && line.worker.runs() && line.cut == Cut::none && welcome(line)) {
    line.connection = ++last_connection_;
    line.worker_life = line.worker.life();
    line.worker.incarnation = coordinator.quorum.incarnation;
    line.heard = world_.now;
    return coordinator.set_connection(line.worker.name, line.connection);
  }
  if (attached == 0) return;
  if (line.passes(Cut::up)) line.heard = world_.now;
  const bool closed = line.connection != attached && line.passes(Cut::up);
  if (closed || world_.now > line.heard + kHeartbeatSilence || (vets && !welcome(line))) {
    coordinator.set_connection(line.worker.name, 0);
  }
}

}  // namespace troupe::sim

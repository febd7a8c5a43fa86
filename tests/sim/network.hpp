#pragma once

#include <deque>

#include "proto/link.pb.h"
#include "tests/sim/coordinator.hpp"
#include "tests/sim/worker.hpp"

namespace troupe::sim {

// Plays the uplinks and the switchboards: each worker keeps a line open to each coordinator.
class Network {
 public:
  static constexpr std::chrono::milliseconds kReconnectInterval{200};

  // The chance of each, for every frame.
  struct Faults {
    double lost = 0;
    double repeated = 0;
    double late = 0;
  };
  // Which directions carry nothing. Up is from the worker.
  enum class Cut { none, up, down, both };

  explicit Network(World& world) : world_(world) {}

  void connect(Worker& worker, Coordinator& coordinator) { lines_.push_back({worker, coordinator}); }
  // To one coordinator, or to all.
  void cut(const Worker& worker, Cut cut = Cut::both, const Coordinator* coordinator = nullptr);
  void mend(const Worker& worker) { cut(worker, Cut::none); }

  // Sends on their way the frames that a node's kernel has released.
  void collect(Node& node);
  // Dials, sends heartbeats, and closes lines. Due each reconnect interval.
  void tend();

  Faults faults;
  // Decides on each frame in place of chance: the delay of each copy that arrives.
  std::function<std::vector<Duration>(const v1::Frame& frame)> meddle;

 private:
  struct Line {
    Worker& worker;
    Coordinator& coordinator;
    Cut cut = Cut::none;
    uint64_t connection = 0;  // As the worker has it.
    uint64_t worker_life = 0;
    Duration heard{};

    bool passes(Cut direction) const { return cut != direction && cut != Cut::both; }
    bool worker_holds(uint64_t number) const { return connection == number && worker_life == worker.life(); }
  };

  void tend(Line& line, bool vets);
  static bool welcome(const Line& line);
  void send(Line& line, Cut direction, uint64_t connection, const entity::Body& frame);
  void deliver(Line& line, Cut direction, uint64_t connection, const entity::Body& frame);

  World& world_;
  std::deque<Line> lines_;
  uint64_t last_connection_ = 0;
  uint64_t tendings_ = 0;
};

}  // namespace troupe::sim

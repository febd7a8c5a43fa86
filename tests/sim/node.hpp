#pragma once

#include <string>

#include "tests/sim/stage.hpp"

namespace troupe::sim {

// A process with a disk, as the simulation drives it.
class Node {
 public:
  Node(World& world, std::string name, Kinds kinds)
      : name(std::move(name)), stage(world, std::move(kinds)), world_(world) {}
  Node(const Node&) = delete;
  virtual ~Node() = default;

  // Does nothing if it runs.
  virtual void start() = 0;
  // Loses all that is not on disk.
  virtual void crash() = 0;
  void restart() {
    crash();
    start();
  }

  virtual Duration next_due() const = 0;
  // Does one thing that is due. If that is a commit and `disk_fails`, it may or may not be kept, and the node restarts.
  virtual void work(bool disk_fails) = 0;

  const std::string name;
  Stage stage;

 protected:
  World& world_;
};

}  // namespace troupe::sim

#pragma once

#include <memory>

#include "tests/sim/cluster.hpp"

namespace troupe::sim {

// Asks whichever coordinator of the latest incarnation believes that it leads, and asks again with the same request id
// until an answer comes.
class Client {
 public:
  explicit Client(Cluster& cluster) : cluster_(cluster) {}

  // `done` is called during some later step.
  void send(entity::Kernel::Request request, entity::Respond done = nullptr);
  // Lets the cluster run meanwhile.
  entity::Reply call(entity::Kernel::Request request);

  std::string new_id() { return std::to_string(++last_id_); }
  size_t unanswered() const { return unanswered_; }

  // Leaves the ids out. A test sets it to show that it notices.
  bool broken_ids = false;

 private:
  struct Errand {
    entity::Kernel::Request request;
    entity::Respond done;
    bool answered = false;
  };

  void ask(const std::shared_ptr<Errand>& errand);

  Cluster& cluster_;
  uint64_t last_id_ = 0;
  size_t unanswered_ = 0;
};

}  // namespace troupe::sim

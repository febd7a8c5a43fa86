#pragma once

#include <deque>
#include <string>

#include "proto/settings.pb.h"
#include "storage/blob_store.hpp"
#include "tests/sim/network.hpp"
#include "tests/sim/quorum.hpp"

namespace troupe::sim {

using namespace std::chrono_literals;

struct Setup {
  uint64_t seed = 1;
  size_t coordinators = 1;  // c1, c2 and so on.
  size_t workers = 1;       // w1, w2 and so on.
  uint32_t slots = 1;
  v1::Settings settings;
  // Changes a kind before it is used, so that a test can break a handler.
  std::function<void(entity::Kind&)> tamper;
};

// A whole cluster on one thread and on virtual time: the real entities, kernels and replicas, with a simulated network,
// shared log, disks and keepers. A broken rule throws a Violation.
class Cluster {
 public:
  // The chance of each, for every turn or commit of a node, and for every answer.
  struct Faults {
    double crash = 0;
    double failed_commit = 0;
    double lost_reply = 0;
  };

  // Founds it. The other nodes run, and have yet to join.
  explicit Cluster(Setup setup);

  // Does one thing, or lets time pass until something can be done or `limit` is reached.
  void step(Duration limit = Duration::max());
  void run_for(Duration duration);
  void run_until(const std::function<bool()>& done, Duration limit, std::string_view what);

  // Begins the next incarnation on a copy of `store`, which was that of `founder`. The former coordinators go on.
  void reincarnate(const std::string& founder, const MemoryStore& store);

  Quorum& quorum() { return quorums_.back(); }
  // Waits for one.
  Coordinator& leader();
  Worker& worker(size_t number = 1) { return workers.at(number - 1); }
  static storage::BlobStore& blobs();

  const Setup setup;
  World world;
  Witness witness;
  Network network;
  std::deque<Worker> workers;
  Faults faults;
  std::function<void()> after_turn;

 private:
  Kinds tampered(std::vector<entity::Kind> kinds) const;
  Coordinator& add_quorum(const std::string& founder);
  void work(Node& node);
  void tend();

  entity::Effects effects_;
  std::deque<Quorum> quorums_;
  std::vector<Node*> nodes_;
};

// That of a simulated node.
inline std::string instance_key(const std::string& node) { return "the instance key of " + node; }

}  // namespace troupe::sim

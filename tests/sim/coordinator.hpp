#pragma once

#include <map>
#include <memory>

#include "runtime/journal/replica.hpp"
#include "tests/sim/memory_log.hpp"
#include "tests/sim/memory_store.hpp"
#include "tests/sim/node.hpp"

namespace troupe::sim {

class Quorum;

// The real replica, a real kernel for each term that it leads, and what its switchboard remembers.
class Coordinator final : public Node {
 public:
  Coordinator(World& world, Quorum& quorum, std::string name, Kinds kinds);
  ~Coordinator() override { stage.close(); }

  void start() override;
  // It may be a power cut, which takes back writes that were not synced.
  void crash() override;
  bool runs() const { return replica != nullptr && !paused; }
  Duration next_due() const override { return runs() ? std::min(replica_due_, stage.next_due()) : Duration::max(); }
  void work(bool disk_fails) override;

  // Whether it believes so.
  bool leads() const { return stage.is_open(); }
  uint64_t epoch() const { return epoch_; }
  // Only while it leads.
  void ask(entity::Kernel::Request request, entity::Respond respond);

  // Whether its gate lets the node in.
  bool admits(const std::string& node) const;
  // 0 for none.
  uint64_t connection(const std::string& node) const;
  void set_connection(const std::string& node, uint64_t connection);
  void receive(const std::string& node, const entity::Body& frame);
  // Tells the peer entities that disagree about their lines.
  void tell_peers(bool new_leader = false);

  Quorum& quorum;
  MemoryStore store;
  MemoryLog::Client log;
  std::unique_ptr<journal::Replica> replica;  // Null while it is down.
  bool paused = false;

 private:
  void advance_replica();
  void end_term();
  void tell_peer(const std::string& node, bool new_leader);

  Duration replica_due_{};
  std::unique_ptr<journal::Journal> term_;
  uint64_t epoch_ = 0;
  std::map<std::string, uint64_t> connections_;
};

}  // namespace troupe::sim

#pragma once

#include <doctest/doctest.h>

#include <deque>

#include "runtime/journal/replica.hpp"
#include "tests/sim/memory_log.hpp"
#include "tests/sim/memory_store.hpp"

namespace troupe::journal {

using namespace std::chrono_literals;
using Standing = Replica::Standing;
using Partition = sim::MemoryLog::Client::Partition;

// Coordinators on one log and one virtual clock. The first leads alone; the others are empty.
struct Replicas {
  static constexpr Replica::Duration kTimeout = 400ms;

  struct Node {
    std::string name;
    sim::MemoryLog::Client client;
    sim::MemoryStore store;
    std::unique_ptr<Replica> replica;  // Null while it is down.
    Replica::Duration due{};
    bool paused = false;
    bool may_lead = true;
    unsigned supported_format = 2;

    Replica* operator->() const { return replica.get(); }
    bool is(Standing standing) const { return replica && replica->status().standing == standing; }
  };

  explicit Replicas(size_t count = 3, uint64_t seed = 1) : log(seed), next_seed(seed << 20) {
    for (size_t i = 0; i < count; ++i) nodes.push_back({std::string(1, 'a' + i), sim::MemoryLog::Client(log)});
    REQUIRE(Replica::found(nodes[0].store, 1));
    for (Node& node : nodes) start(node);
    nodes[0]->advance(true);
  }

  void start(Node& node) {
    node.replica = std::make_unique<Replica>(
        Replica::Parts{node.name, node.store, [this] { return now; }, ++next_seed, node.supported_format});
    node->attach(node.client);
    node->set_takeover_timeout(kTimeout);
    node.due = now;
  }

  static void copy(const Node& from, Node& to) {
    to.store.replace_with(from.store);
    to->reload();
  }

  void gather() {
    REQUIRE(nodes[0]->share());
    for (size_t i = 1; i < nodes.size(); ++i) copy(nodes[0], nodes[i]);
    run(300ms);
  }

  // Calls each replica when it asked to be called.
  void run(Replica::Duration span) {
    for (const Replica::Duration end = now + span;;) {
      Node* next = nullptr;
      for (Node& node : nodes) {
        if (node.replica && !node.paused && (next == nullptr || node.due < next->due)) next = &node;
      }
      if (next == nullptr || next->due > end) {
        now = std::max(now, end);
        return;
      }
      now = std::max(now, next->due);
      const Replica::Duration wait = (*next)->advance(next->may_lead);
      next->due = now + wait;
    }
  }

  // The names of all that believe that they lead.
  std::string leaders() const {
    std::string names;
    for (const Node& node : nodes) names += node.is(Standing::leading) ? node.name : "";
    return names;
  }

  Replica::Duration now = 1h;
  sim::MemoryLog log;
  std::deque<Node> nodes;
  uint64_t next_seed;
};

}  // namespace troupe::journal

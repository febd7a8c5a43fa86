#pragma once

#include <mutex>

#include "actors/cluster/seating.hpp"
#include "actors/peer/switchboard.hpp"
#include "runtime/etcd/client.hpp"
#include "runtime/journal/replica.hpp"

namespace troupe::actors {

// While this coordinator leads, it makes etcd's membership that of the cluster's records, and keeps the journal short.
// Each change is safe to make again, so a new leader simply carries on. Safe to call from any thread.
class Steward {
 public:
  struct Parts {
    std::string name;
    const storage::Reader& store;
    const Leadership& leadership;
    const Switchboard& switchboard;
    journal::Replica& replica;
    etcd::Client& etcd;
    bool external_etcd = false;
    std::function<void(const std::string& successor)> step_aside;
  };

  explicit Steward(Parts parts);

  void start() { routine_.start(); }
  void stop() { routine_.stop(); }
  void poke() { routine_.poke(); }

  // As any coordinator sees it. `leader` is this one.
  Situation situation() const;
  // Why a change that is due has not been made.
  std::string delay() const;

 private:
  using Done = std::expected<void, std::string>;
  using Instant = std::chrono::steady_clock::time_point;

  entity::Duration serve();
  Done share(const Situation& situation);
  void keep_journal(const Situation& situation);
  Done make(Move move, const Situation& situation);
  Done change_etcd(Move& move, const Situation& situation);
  Done remove_strangers(const Situation& situation, const std::string& spared);

  const Parts parts_;
  uint64_t trim_bound_ = 0;
  uint64_t trimmed_ = 0;
  uint64_t epoch_ = 0;
  Instant next_trim_;
  Instant next_compaction_;

  mutable std::mutex mutex_;
  std::string delay_;
  entity::Routine routine_;
};

}  // namespace troupe::actors

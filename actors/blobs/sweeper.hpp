#pragma once

#include <map>
#include <mutex>
#include <set>

#include "actors/blobs/blobs.hpp"
#include "runtime/entity/routine.hpp"

namespace troupe::actors {

// Makes a node's blobs those that the journal names: it fetches the missing ones and, after a grace, deletes the rest.
// Safe to call from any thread.
class Sweeper {
 public:
  struct Parts {
    Blobs& blobs;
    const Membership& membership;
    const storage::Reader* store = nullptr;  // Null on a worker, which needs no blob for long.
    std::function<bool()> store_is_current;
  };

  explicit Sweeper(Parts parts);

  void start() { routine_.start(); }
  void stop() { routine_.stop(); }

  // The journal has come to name this blob.
  void notice(std::string name);
  // The store was replaced.
  void check_all();

  // How many blobs this node lacks, apart from those that every coordinator does. Nothing until all have been looked
  // at.
  std::optional<uint64_t> missing() const;

 private:
  using Instant = std::chrono::steady_clock::time_point;

  entity::Duration sweep();
  void repair();
  void find_missing();
  void obtain(const std::string& name);
  void delete_unneeded(std::chrono::milliseconds grace);
  bool is_needed(const std::string& name, bool partial) const;

  const Parts parts_;
  Instant next_check_;
  Instant last_deletion_;
  Instant::duration deletion_cost_{};
  std::map<std::filesystem::path, Instant> unneeded_since_;

  mutable std::mutex mutex_;
  std::map<std::string, Instant> missing_;  // With when to fetch each.
  std::set<std::string> lost_;
  uint64_t checks_asked_ = 1;
  uint64_t checks_done_ = 0;
  entity::Routine routine_;
};

}  // namespace troupe::actors

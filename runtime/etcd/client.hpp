#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "runtime/journal/shared_log.hpp"
#include "runtime/security/authority.hpp"

namespace troupe::etcd {

// What etcd's --max-request-bytes must be at least.
inline constexpr size_t kMaxRequestBytes = journal::kMaxEntryBytes + (size_t{64} << 10);

// How to reach an etcd cluster.
struct Access {
  std::vector<std::string> endpoints;  // HOST:PORT. The first is preferred while it answers.
  std::string authority;               // PEM. Empty for an existing etcd without TLS.
  security::Credential credential;
  std::string server_name;  // What servers are verified as. Empty for their host.

  bool operator==(const Access&) const = default;
};

class Endpoints;

// The shared log on etcd, and the upkeep of that etcd. Every call has a short deadline. Safe to call from any thread.
class Client final : public journal::SharedLog {
 public:
  struct Seat {
    uint64_t id = 0;
    std::string peer_address;  // HOST:PORT
    bool learner = false;
  };

  // All keys lie under `prefix`.
  explicit Client(std::string prefix);
  ~Client() override;

  // Cheap if nothing changed. Connections to endpoints that stay are kept, unless the TLS material changed.
  void set_access(Access access);

  Answer<std::string> swap_head(const std::string& expected, const std::string& next, const Entry* entry,
                                std::chrono::milliseconds patience) override;
  Answer<std::string> read_head() override;
  Answer<std::vector<Entry>> read_entries(uint64_t first, uint64_t last) override;

  // Whether this etcd commits, and takes the largest entry that a journal writes.
  Answer<void> check_fit();
  // Deletes the entries up to this one, which must have been committed, but never the newest.
  Answer<void> trim(uint64_t last);

  // The rest is only for an etcd of our own.

  // Drops the history of all keys.
  Answer<void> compact();
  // Defragments the first endpoint's member if that frees much, and lifts its alarm about space.
  Answer<void> reclaim_space();
  // The id of the first endpoint's member, if it answers and knows a leader.
  Answer<uint64_t> own_id();
  // Makes the first endpoint's member etcd's leader, which spares each commit a hop. Cheap if it is.
  Answer<void> attract_leadership();

  // These need a quorum, and are safe to repeat. etcd takes one learner at a time, promotes it only once it has caught
  // up, and cannot move it. Nothing checks that a change leaves a quorum.
  Answer<std::vector<Seat>> seats();
  Answer<uint64_t> add_learner(const std::string& peer_address);
  Answer<void> promote(uint64_t id);
  Answer<void> move(uint64_t id, const std::string& peer_address);
  Answer<void> remove(uint64_t id);

 private:
  const std::string prefix_;
  const std::unique_ptr<Endpoints> endpoints_;
  std::atomic<int64_t> entries_per_read_{16};
};

}  // namespace troupe::etcd

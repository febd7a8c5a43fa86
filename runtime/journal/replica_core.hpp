// The state of a Replica. replica.cpp keeps its store and its status; leading.cpp and following.cpp are its two roles.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <random>

#include "proto/journal.pb.h"
#include "runtime/journal/replica.hpp"

namespace troupe::journal {

inline constexpr const char* kPositionKey = "j";

class Replica::Core {
 public:
  using Outcome = std::expected<void, std::string>;

  explicit Core(Parts parts);

  void attach(SharedLog& log) { log_ = &log; }
  void set_takeover_timeout(Duration timeout) { timeout_ = timeout; }
  Duration advance(bool may_lead);
  void reload();
  std::unique_ptr<Journal> journal();
  Outcome share();
  void hand_over(const std::string& successor);
  Outcome raise_format(unsigned format);
  Status status() const;

 private:
  class TermJournal;

  // A transaction whose outcome is not yet known. Nothing else is sent until it is, or until the epoch is given up.
  struct Swap {
    std::string expected;
    std::string next;
    std::optional<SharedLog::Entry> entry;
    Duration since{};
    int attempts = 0;
  };

  // The newest head that this replica knows of.
  struct Sighting {
    std::string bytes;  // Empty before the first.
    v1::JournalHead head;
    std::optional<Duration> changed;  // Absent for the first, which may have stood for any time.
    Duration overdue{};               // When it will have stood still for too long.
    bool reprieved = false;
  };

  // What other threads may read while this one waits for the log.
  struct Shown {
    Status status;
    uint64_t term = 0;
    std::optional<Duration> head_changed;
    std::optional<Duration> caught_up;
  };

  // replica.cpp
  void load();
  Duration step(bool may_lead);
  Outcome record(storage::Writes writes, const v1::ReplicaPosition& position, bool synced);
  std::unexpected<std::string> become(Standing standing, std::string problem);
  Duration sync_when_due();
  void show();
  Duration now() const { return parts_.monotonic(); }
  Duration timeout() const { return timeout_; }
  Duration tick_interval() const { return timeout() / 4; }

  // leading.cpp
  void begin_term();
  void lead_alone();
  Duration tick();
  Outcome commit(uint64_t term, const storage::Writes& batch);
  Outcome append(const storage::Writes& batch, unsigned format);
  Outcome seal();
  void propose(v1::JournalHead next, std::optional<SharedLog::Entry> entry = {});
  v1::JournalHead claim() const;
  std::expected<bool, std::string> send();
  Outcome renew();
  Outcome settle(Duration limit);
  Duration give_up_after() const { return 4 * timeout(); }

  // following.cpp
  Duration follow(bool may_lead);
  bool poll();
  void sight(const std::string& bytes);
  bool catch_up();
  bool takeover_due(Duration asked) const;
  void take_over();

  const Parts parts_;
  std::atomic<SharedLog*> log_ = nullptr;
  std::atomic<Duration> timeout_{std::chrono::milliseconds(400)};
  Duration next_sync_{};  // Only for the thread of `advance`.

  std::mutex mutex_;  // Held while the log is called, for all down to `shown_mutex_`.
  std::mt19937_64 random_;
  const uint32_t life_;
  Standing standing_ = Standing::following;
  std::string problem_;
  v1::ReplicaPosition position_;
  Sighting seen_;
  std::optional<Swap> swap_;
  uint64_t term_ = 0;   // Counts the times that this object has begun to lead.
  bool rested_ = true;  // `advance` has returned as a follower since the last term.
  Duration last_read_{};
  std::optional<Duration> caught_up_;  // When the head changed that was last applied in full.

  mutable std::mutex shown_mutex_;
  Shown shown_;
};

}  // namespace troupe::journal

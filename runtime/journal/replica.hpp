#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "runtime/journal/journal.hpp"
#include "runtime/journal/shared_log.hpp"

namespace troupe::journal {

// One coordinator's part in the journal: it keeps the store in step with the shared log, and leads when nobody else
// does. Until `share`, there is no log, and it leads alone on the local journal. It has no thread of its own. Safe to
// call from any thread, except where noted; `status` never waits for the log.
class Replica {
 public:
  using Duration = std::chrono::microseconds;

  struct Parts {
    std::string name;
    storage::Store& store;
    std::function<Duration()> monotonic;
    uint64_t seed = 0;
    unsigned supported_format = 0;
  };

  enum class Standing {
    following,
    leading,
    behind,    // The store is empty, or the entries that it lacks are trimmed. It needs a checkpoint.
    outdated,  // The journal has a newer format than this binary's.
    broken,    // The store cannot be written.
  };

  struct Status {
    Standing standing = Standing::following;
    bool shared = false;
    bool current = false;  // It leads, or has applied all up to a head that it saw change within the last moments.
    std::string leader;    // Empty unless one has shown life within the takeover timeout.
    uint64_t epoch = 0;
    uint64_t applied = 0;
    uint64_t synced = 0;
    unsigned format = 0;
    std::string problem;  // What last went wrong, until it goes right.
  };

  // Makes a store, new or restored, that of a lone coordinator. Its place in any shared log is forgotten.
  static std::expected<void, std::string> found(storage::Store& store, unsigned format);

  explicit Replica(Parts parts);
  ~Replica();

  // `log` must outlive this object. A shared replica does nothing before it has one.
  void attach(SharedLog& log);
  // The leader rewrites the head four times in this long.
  void set_takeover_timeout(Duration timeout);

  // Follows, takes over or ticks, whichever is due, and returns how long nothing more is. One thread only.
  // A lone replica leads from its first call. Between two epochs of its own, it returns at least once as a follower.
  // `may_lead` only permits a takeover; `hand_over` ends an epoch.
  Duration advance(bool may_lead);
  // After the store was replaced by a checkpoint, which must be one made after `share`. On the thread of `advance`.
  // Nothing else ends the standings `behind` and `broken`, in which the store is not written.
  void reload();

  // The journal of the present epoch, or null unless leading. Once the epoch is lost, its commits fail. An empty batch
  // commits only if this replica still leads. The journal goes on working across `share`, and must not outlive this
  // object.
  std::unique_ptr<Journal> journal();

  // Moves a lone replica to the attached log, while it leads. Safe to repeat, and a crash at any point loses nothing.
  std::expected<void, std::string> share();
  // Stops leading, and asks `successor`, or anyone if that is empty, to take over at once.
  void hand_over(const std::string& successor);
  // While leading. Replicas whose binaries support less neither apply nor lead from then on.
  std::expected<void, std::string> raise_format(unsigned format);

  Status status() const;

 private:
  class Core;
  std::unique_ptr<Core> core_;
};

}  // namespace troupe::journal

#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <random>

#include "runtime/journal/shared_log.hpp"

namespace troupe::sim {

// What etcd is to the journal, in memory and with faults drawn from a seed. For one thread.
class MemoryLog {
 public:
  // The chance of each, for every call.
  struct Faults {
    double lose_request = 0;
    double lose_reply = 0;
    double apply_late = 0;  // The swap fails, and is applied during some later call.
    double read_stale = 0;
  };

  // One coordinator's way to the log.
  class Client final : public journal::SharedLog {
   public:
    enum class Partition { none, requests, replies };  // Which are lost.

    explicit Client(MemoryLog& log) : log_(log) {}

    Answer<std::string> swap_head(const std::string& expected, const std::string& next, const Entry* entry,
                                  std::chrono::milliseconds patience) override;
    Answer<std::string> read_head() override;
    Answer<std::vector<Entry>> read_entries(uint64_t first, uint64_t last) override;

    Partition partition = Partition::none;

   private:
    bool arrives();
    bool returns();

    MemoryLog& log_;
  };

  explicit MemoryLog(uint64_t seed) : random_(seed) {}

  // Deletes the entries up to this one, but never the newest.
  void trim(uint64_t last);
  // Applies every swap that is still on its way.
  void deliver_late();

  const std::string& head() const { return versions_.back().head; }

  Faults faults;
  // Every swap succeeds, whatever the head. A test sets it to show that it notices.
  bool broken_fence = false;
  // Told how long a failed swap would have waited, by a test that lets time pass meanwhile.
  std::function<void(std::chrono::milliseconds)> on_timeout;
  std::map<uint64_t, std::string> entries;

 private:
  struct Swap {
    std::string expected;
    std::string next;
    std::optional<journal::SharedLog::Entry> entry;
  };
  struct Version {
    std::string head;
    uint64_t last = 0;
  };

  bool happens(double chance);
  void apply(const Swap& swap);
  void stir();
  const Version& version_to_read();

  std::mt19937_64 random_;
  std::deque<Version> versions_{1};  // The last few, oldest first.
  std::vector<Swap> late_;
};

}  // namespace troupe::sim

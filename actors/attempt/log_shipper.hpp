#pragma once

#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "actors/node/membership.hpp"
#include "runtime/entity/thread_pool.hpp"

namespace troupe::actors {

// Copies the logs of running attempts to every other coordinator as they grow, so that any of them can show a log, and
// so that it outlives this machine. Each coordinator has a thread of its own, and a slow one holds up no other.
// Safe to call from any thread.
class LogShipper {
 public:
  explicit LogShipper(const Membership& membership) : membership_(membership) {}
  ~LogShipper();

  // Safe to repeat. A spool that is gone is forgotten.
  void follow(uint64_t offer, std::filesystem::path spool);
  void forget(uint64_t offer);
  // The coordinators may have changed.
  void review();

 private:
  struct Spool {
    std::filesystem::path path;
    std::chrono::steady_clock::time_point since;
  };

  // Needs `mutex_`.
  void serve_all();
  void serve(const std::string& coordinator);
  // Returns how many bytes were sent.
  uint64_t ship(Remote& coordinator, uint64_t offer, const Spool& spool, uint64_t& offset);

  const Membership& membership_;
  std::mutex mutex_;
  std::condition_variable closing_;
  bool closed_ = false;
  std::map<uint64_t, Spool> spools_;
  std::set<std::string> served_;
  entity::ThreadPool threads_;
};

}  // namespace troupe::actors

#pragma once

#include <sys/types.h>

#include <deque>
#include <memory>
#include <optional>
#include <set>

#include "proto/keeper.pb.h"
#include "runtime/keeper/program/server/link.hpp"

namespace troupe::keeper {

class HolderListener {
 public:
  virtual void on_holder_event(v1::HolderEvent& event) = 0;
  virtual void on_holder_lost() = 0;

 protected:
  ~HolderListener() = default;
};

// The keeper's end of a holder, which exits when this is destroyed.
struct HolderProcess {
  HolderProcess(EventLoop& loop, pid_t pid, Channel channel);

  const pid_t pid;
  const EventLoop::Clock::time_point born = EventLoop::Clock::now();
  HolderListener* listener = nullptr;
  Link<v1::HolderEvent> link;
};

// Starts holders, and keeps those that are between sandboxes: starting one costs more than all the rest of a short job.
class HolderPool {
 public:
  HolderPool(EventLoop& loop, const v1::KeeperSettings& settings, bool reuses);

  // Starts a holder and waits to hear whether this host lets it isolate jobs.
  Fallible<> probe();

  Fallible<std::unique_ptr<HolderProcess>> take(HolderListener& listener);
  // For a holder that has no process left.
  void give_back(std::unique_ptr<HolderProcess> holder);
  // For any other. Kills it, if it lives, and everything that it leaves behind.
  void destroy(std::unique_ptr<HolderProcess> holder);

 private:
  struct Spawned {
    pid_t pid;
    Channel channel;
  };

  Fallible<Spawned> spawn() const;
  void keep(std::unique_ptr<HolderProcess> holder);
  void sweep();

  EventLoop& loop_;
  const v1::KeeperSettings& settings_;
  const bool reuses_;
  std::set<pid_t> taken_;
  std::deque<std::unique_ptr<HolderProcess>> spares_;
  std::optional<EventLoop::Timer> sweep_timer_;
};

}  // namespace troupe::keeper

#pragma once

#include <poll.h>

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "proto/keeper.pb.h"
#include "runtime/keeper/program/holder/deputy.hpp"

namespace troupe::keeper {

// The processes of one sandbox, all descendants of the holder, which adopts their orphans.
//
// An operation's tree has to be known even after setsid or a double fork. One that starts when there is no other
// process is simply all of the holder's descendants, apart from deputies. Any other runs under a shepherd.
class Brood {
 public:
  using Clock = std::chrono::steady_clock;

  Brood(const v1::KeeperSettings& settings, v1::HolderRequest::Enter place);

  Fallible<> start(const v1::ProcessStart& start, Descriptor output, Descriptor input);
  void stop(const v1::ProcessStop& stop);
  Fallible<> hash(std::uint64_t id, const v1::FilesHash& request);

  // Reaps, sends the signals that are due, and gives the operations and hashes that have ended.
  std::vector<v1::HolderEvent> advance();
  // `advance` is due when a child ends, when one of these is readable, and at this time.
  void add_descriptors(std::vector<pollfd>& polled) const;
  std::optional<Clock::time_point> next_deadline() const;

  bool has_processes() const { return has_processes_; }
  // Returns once all are dead, or only those remain that may not be signalled.
  void kill_all();

 private:
  enum class Phase { running, interrupted, terminated, killed };

  struct Operation {
    pid_t main = 0;  // Either this or `shepherd` is set.
    std::optional<Deputy> shepherd;
    std::vector<std::string> collected;
    std::optional<int> exit_code;
    v1::ProcessResult::Ending ending = v1::ProcessResult::EXITED;
    Phase phase = Phase::running;
    std::optional<Clock::time_point> deadline;  // Of the next signal.
    Clock::time_point last_reached;             // When a signal last reached any of its processes.
  };

  std::optional<uid_t> job_user() const;
  void reap();
  void escalate(Operation& operation, Phase phase);
  int signal_tree(const Operation& operation, int signal) const;
  bool tree_is_dead(const Operation& operation) const;
  std::optional<v1::ProcessResult> advance(Operation& operation);

  const v1::KeeperSettings& settings_;
  const v1::HolderRequest::Enter place_;
  std::map<std::uint32_t, Operation> operations_;
  std::map<std::uint64_t, Deputy> hashers_;
  std::set<pid_t> deputies_;  // Those not yet reaped.
  bool has_processes_ = false;
};

}  // namespace troupe::keeper

#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "actors/api/leadership.hpp"
#include "actors/node/desk.hpp"
#include "actors/node/membership.hpp"
#include "runtime/entity/routine.hpp"

namespace troupe::actors {

// Takes any request on any coordinator, and has it answered where it belongs. One for the leader is forwarded, and is
// asked again if the leader changes under it. Safe to call from any thread.
class Front {
 public:
  Front(const Desk& desk, const Leadership& leadership, const Membership& membership);

  // Does not block. A request that was `forwarded` is not forwarded again.
  void call(entity::Body request, const v1::Identity& caller, Respond respond, bool forwarded = false);
  // In this coordinator's own name.
  void call(entity::Body request, Respond respond);
  Reply await(entity::Body request);

  // Empty for none. Also when this coordinator's own term has begun.
  void set_leader(const std::string& name);
  // Refuses the requests that wait for a leader, and all later ones.
  void close();

 private:
  struct Errand;

  void dispatch(const std::shared_ptr<Errand>& errand);
  void postpone(const std::shared_ptr<Errand>& errand);
  entity::Duration retry_waiting();

  const Desk& desk_;
  const Leadership& leadership_;
  const Membership& membership_;

  std::mutex mutex_;
  std::string leader_;
  std::vector<std::shared_ptr<Errand>> waiting_;
  bool retrying_ = false;
  std::atomic<bool> closed_ = false;
  entity::Routine routine_;
};

}  // namespace troupe::actors

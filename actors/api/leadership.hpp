#pragma once

#include <memory>
#include <mutex>

#include "runtime/entity/kernel.hpp"

namespace troupe::actors {

// The kernel of the cluster's entities, while this coordinator leads. Safe to call from any thread.
class Leadership {
 public:
  // Null ends the term.
  void set_kernel(std::shared_ptr<entity::Kernel> kernel);
  std::shared_ptr<entity::Kernel> kernel() const;

  // Refused as `unavailable` unless leading.
  void ask(entity::Kernel::Request request, entity::Respond respond) const;
  // The same, blocking.
  entity::Reply await(entity::Kernel::Request request) const;
  void post(entity::Address to, entity::Body body) const;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<entity::Kernel> kernel_;
};

inline std::unexpected<entity::Refusal> not_leading() {
  return entity::refusal(entity::Refusal::Code::unavailable, "this coordinator does not lead");
}

// Blocks until `begin`, which is given a Respond, has had it called.
entity::Reply await_reply(const std::function<void(entity::Respond)>& begin);

}  // namespace troupe::actors

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <set>
#include <string>

namespace troupe::keeper {

// Decides as whom each sandbox runs: a user of its own if root isolates it, and otherwise the keeper's user.
class JobUsers {
 public:
  explicit JobUsers(bool isolated);

  const std::string& name() const { return name_; }

  uid_t take();
  // For a sandbox that an earlier keeper opened.
  void reserve(uid_t user) { taken_.insert(user); }
  void give_back(uid_t user) { taken_.erase(user); }

 private:
  const bool separate_;
  const std::string name_;
  // Ids go round the whole range from a random start, so a job is unlikely to own what another left on the host.
  std::uint32_t next_;
  std::set<uid_t> taken_;
};

}  // namespace troupe::keeper

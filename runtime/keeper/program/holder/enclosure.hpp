#pragma once

#include <sys/types.h>

#include "proto/keeper.pb.h"
#include "runtime/keeper/descriptor.hpp"

namespace troupe::keeper {

// The namespaces and mounts that isolate a job. The caller is the first process of a PID namespace.
//
// What all jobs have in common is set up once, in a base mount namespace. Each job gets a copy of that with its own
// directories mounted, and leaving drops the copy whole.
class Enclosure {
 public:
  // The working directory is the keeper's.
  static Fallible<Enclosure> prepare(const v1::KeeperSettings& settings);

  // From here to `leave`, the caller's file accesses have only the rights of `user`.
  Fallible<> enter(const std::string& sandbox, uid_t user);
  // Needs root.
  Fallible<> leave();

 private:
  Enclosure() = default;

  Fallible<> cover_accounts();
  Fallible<> name_user(uid_t user, gid_t group);

  Descriptor base_namespace_;
  Descriptor sandboxes_;  // Opened before it is hidden.
  Descriptor passwd_;     // The files that jobs see as /etc/passwd and /etc/group.
  Descriptor group_;
};

}  // namespace troupe::keeper

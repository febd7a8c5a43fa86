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
  // Puts the user into the job's /etc/passwd and /etc/group. It is due before every step, since the kernel drops a
  // mount whose file the host replaces, as useradd does.
  Fallible<> name_user() const;
  // Needs root.
  Fallible<> leave();

 private:
  Enclosure() = default;

  Descriptor base_namespace_;
  Descriptor message_queues_;
  Descriptor sandboxes_;  // Opened before it is hidden.
  uid_t user_ = 0;
};

}  // namespace troupe::keeper

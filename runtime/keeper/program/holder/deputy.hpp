#pragma once

#include <sys/types.h>

#include <optional>

#include "proto/keeper.pb.h"
#include "runtime/keeper/channel.hpp"
#include "runtime/keeper/program/holder/launch.hpp"

namespace troupe::keeper {

// A fork of the holder that does one thing and reports it as a HolderEvent.
struct Deputy {
  pid_t pid;
  Channel reports;
};

// Launches a process and adopts its orphans, so that its tree can be told from others. The deputy reports `ended` when
// that process ends, and exits when the whole tree has.
Fallible<Deputy> fork_shepherd(const Launch& plan);

// Reports `hashed`, having read the files as `user`.
Fallible<Deputy> fork_hasher(const v1::FilesHash& request, const std::string& home, std::optional<uid_t> user);

}  // namespace troupe::keeper

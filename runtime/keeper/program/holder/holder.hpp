#pragma once

#include "runtime/keeper/channel.hpp"

namespace troupe::keeper {

// The life of a holder: the process that sets up a sandbox, is the ancestor of all its processes, and does everything
// that touches the job's files. It serves one sandbox at a time, as the keeper asks with HolderRequests.
// When the keeper goes, it kills the sandbox's processes and returns its exit code.
int hold(Channel keeper);

}  // namespace troupe::keeper

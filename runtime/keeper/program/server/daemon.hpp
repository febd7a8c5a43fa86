#pragma once

#include "runtime/keeper/channel.hpp"

namespace troupe::keeper {

// The life of the keeper of `directory`. It forks, so as to be no child of the client that started it, and reads its
// settings from that client. It serves until no client is connected and no job has a process, and gives an exit code.
int serve(const char* directory, Channel starter);

}  // namespace troupe::keeper

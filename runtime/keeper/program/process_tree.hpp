#pragma once

#include <sys/types.h>

#include <set>

namespace troupe::keeper {

// Sends `signal` to every descendant of `root`, apart from the processes in `spared` and their descendants.
// Returns how many living processes it reached; signal 0 only counts them.
int signal_descendants(pid_t root, int signal, const std::set<pid_t>& spared = {});

}  // namespace troupe::keeper

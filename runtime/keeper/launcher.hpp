#pragma once

#include "runtime/keeper/client.hpp"
#include "runtime/keeper/descriptor.hpp"

namespace troupe::keeper {

// Each gives a socket on which the keeper's greeting comes next.

// Connects to the keeper that listens in `directory`. Gives no descriptor if none does.
Fallible<Descriptor> dial_keeper(const std::filesystem::path& directory);

// Starts a keeper, which is no child of the caller.
Fallible<Descriptor> launch_keeper(const Settings& settings);

}  // namespace troupe::keeper

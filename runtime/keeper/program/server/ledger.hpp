#pragma once

#include <optional>
#include <string>

#include "proto/keeper.pb.h"

namespace troupe::keeper {

// What a keeper leaves on disk for the next one.
//
// Each sandbox has a ledger. Results are appended as they come, with no sync, and so outlive a crash of the keeper.
// A keeper that exits by choice adds the rest of each sandbox's state, and then leaves the clean-exit marker.

// On failure the ledger is as it was.
bool append_to_ledger(const std::string& sandbox, const v1::LedgerEntry& entry, bool sync);

// All results, and the state last saved. Empty if there is no ledger.
v1::LedgerEntry read_ledger(const std::string& sandbox);

void leave_clean_exit_marker(const std::string& instance);

// Removes the marker durably, and gives the instance to continue. There is none after a reboot, when the jobs' own
// files may have been lost with the page cache.
std::optional<std::string> take_clean_exit_marker();

}  // namespace troupe::keeper

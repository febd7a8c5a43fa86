// The entries of the shared log, each bound by a hash to all before it.
#pragma once

#include <string>
#include <string_view>

#include "proto/journal.pb.h"
#include "runtime/journal/shared_log.hpp"
#include "storage/store.hpp"

namespace troupe::journal {

std::string chain_hash(std::string_view previous, std::string_view bytes);

// Makes the entry that follows `position`, in its epoch and format, and moves `position` to it.
SharedLog::Entry extend_chain(v1::ReplicaPosition& position, const storage::Writes& batch);

// Adds the entry's writes to `writes` and moves `position` to it. False, with neither changed, unless it follows.
bool follow_chain(v1::ReplicaPosition& position, const SharedLog::Entry& entry, storage::Writes& writes);

}  // namespace troupe::journal

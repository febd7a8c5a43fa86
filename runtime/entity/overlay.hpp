#pragma once

#include "storage/store.hpp"

namespace troupe::entity {

// Scans `below` as it will be once `above` is applied to it.
std::vector<storage::Entry> scan_through(const storage::Writes& above, const storage::Reader& below,
                                         storage::Range range, size_t limit);

}  // namespace troupe::entity

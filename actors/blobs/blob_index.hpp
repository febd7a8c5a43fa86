// Which blobs the journal names. Every coordinator keeps those, and deletes the rest.
#pragma once

#include <string>
#include <vector>

#include "actors/kinds.hpp"

namespace troupe::actors {

// Only for a blob that a majority has. Both do nothing for an empty name.
void hold_blob(const std::string& name, Turn& turn);
void release_blob(const std::string& name, Turn& turn);

bool is_held(const storage::Reader& store, const std::string& name);
// Those that a batch comes to hold.
std::vector<std::string> blobs_held_by(const storage::Writes& batch);
// A page of those whose names sort after `after`. The last page is empty.
std::vector<std::string> held_blobs(const storage::Reader& store, const std::string& after);

}  // namespace troupe::actors

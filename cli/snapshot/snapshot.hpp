// The copy of the user's files that jobs check out. Making one never changes those files or their repository.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "cli/failure.hpp"
#include "cli/snapshot/listing.hpp"
#include "cli/snapshot/source.hpp"

namespace troupe::cli {

inline constexpr uint64_t kMaxSnapshotBytes = uint64_t{4} << 30;

// Lists the tracked files and the untracked ones that are not ignored, and a `.git` that is a fresh clone of `depth`
// commits, or with 0 of every branch and tag. Outside git, lists all files. No other thread may take signals, or
// one could leave the clone behind.
Result<Listing> list_snapshot(const Source& source, uint32_t depth, uint64_t max_bytes = kMaxSnapshotBytes);

// Streams the listed files, as they are now, as a tar archive. Fails if `write` returns false.
Result<> write_archive(const Listing& listing, const std::function<bool(std::string_view)>& write);

}  // namespace troupe::cli

// A copy of a store and of blobs, as one stream: a tar archive compressed with zstd. A backup has blobs; the checkpoint
// that a coordinator catches up from has none. This is a stored format:
//
//   troupe-backup  the format version and the time, in decimal, with a space between
//   store/NAME     each file of the store
//   blobs/NAME     each blob
//   sha256         the digest of the name, a zero byte, the size, a zero byte and the content of each file above
#pragma once

#include <expected>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "storage/rocks_store.hpp"

namespace troupe::storage {

// Takes the next bytes, at most 1 MiB. False ends the stream early.
using ByteSink = std::function<bool(std::string_view)>;
// Gives the next bytes; none at the end.
using ByteSource = std::function<std::expected<std::string, std::string>()>;

// Given the store as it is copied, the files of the blobs to add. Each keeps its file name, and must stay until the
// backup ends. May be null, for none.
using BlobChoice = std::function<std::expected<std::vector<std::filesystem::path>, std::string>(const Reader& copy)>;

// Copies the store as it is now, while it is in use. `scratch` is an absent directory on the store's file system, and
// is absent again afterwards.
std::expected<void, std::string> write_backup(DiskStore& store, const std::filesystem::path& scratch,
                                              const BlobChoice& choose, const ByteSink& sink);

// Fills `store_directory`, which must be absent, and adds to `blob_directory`; all is synced. Returns when the backup
// was made, in Unix milliseconds. One that is cut short, damaged, of a newer format, or that holds anything but its own
// plain files, is refused with that reason and leaves no store.
std::expected<int64_t, std::string> read_backup(const ByteSource& source, const std::filesystem::path& store_directory,
                                                const std::filesystem::path& blob_directory);

}  // namespace troupe::storage

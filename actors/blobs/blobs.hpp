#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "actors/node/desk.hpp"
#include "actors/node/membership.hpp"
#include "storage/partial_blobs.hpp"

namespace troupe::actors {

// The replicated blob store, as one node takes part in it. A coordinator has a copy of every blob, and a worker of
// those that it has used lately. Safe to call from any thread. Calls block, and this node's disk failing throws.
class Blobs {
 public:
  template <class T>
  using Result = std::expected<T, entity::Refusal>;

  Blobs(const std::filesystem::path& directory, const Membership& membership)
      : store_(directory), partials_(store_), membership_(membership) {}

  storage::BlobStore& store() { return store_; }
  storage::PartialBlobs& partials() { return partials_; }

  // Returns once a majority of the coordinators has synced the file as the blob `name`. The rest go on receiving it.
  Result<void> replicate(const std::string& name, const std::filesystem::path& file);
  // Gets a copy if this node has none. `not_found` means that every other coordinator says it has none either.
  Result<std::filesystem::path> fetch(const std::string& name);
  // Makes a blob of the longest copy of an unfinished one that can be reached. Returns its name, or none if it is
  // empty.
  Result<std::string> salvage(const std::string& name);

  // Sends what the file holds beyond `offset`, which follows the coordinator's copy. With `last`, that becomes the
  // blob.
  static Result<void> push(Remote& coordinator, const std::string& name, const storage::File& file, uint64_t& offset,
                           bool last);

  // A coordinator's side of those.
  void add_services(Desk& desk);
  Result<void> serve(const v1::GetBlob& request, const v1::Identity& caller, const storage::ByteSink& sink);

 private:
  Reply put(const v1::PutBlob& request, const v1::Identity& caller);
  v1::BlobExtent measure(const std::string& name);
  Result<void> download(const std::string& name);

  storage::BlobStore store_;
  storage::PartialBlobs partials_;
  const Membership& membership_;

  std::mutex mutex_;
  std::condition_variable fetched_;
  std::set<std::string> fetching_;
  entity::ThreadPool senders_;
};

}  // namespace troupe::actors

#include "actors/blobs/blob_index.hpp"

#include "actors/addresses.hpp"
#include "proto/cluster.pb.h"

namespace troupe::actors {
namespace {

constexpr Table<v1::BlobReferences> kHeldBlobs{"held"};

constexpr size_t kHeldBlobsPerPage = 1000;

class BlobIndex : public Entity<v1::BlobIndexState> {
 public:
  void on(const v1::HoldBlob& hold, Turn& turn) { count(hold.name(), 1, turn); }
  void on(const v1::ReleaseBlob& release, Turn& turn) { count(release.name(), -1, turn); }

 private:
  static void count(const std::string& name, int change, Turn& turn) {
    v1::BlobReferences references = turn.find(kHeldBlobs, name).value_or(v1::BlobReferences());
    if (change < 0 && references.count() <= 1) return turn.remove(kHeldBlobs, name);
    references.set_count(references.count() + change);
    turn.put(kHeldBlobs, name, references);
  }
};

template <class Change>
void tell_index(const std::string& name, Turn& turn) {
  if (name.empty()) return;
  Change change;
  change.set_name(name);
  turn.send(blob_index_address(), std::move(change));
}

}  // namespace

void hold_blob(const std::string& name, Turn& turn) { tell_index<v1::HoldBlob>(name, turn); }
void release_blob(const std::string& name, Turn& turn) { tell_index<v1::ReleaseBlob>(name, turn); }

bool is_held(const storage::Reader& store, const std::string& name) {
  const Address index = blob_index_address();
  return entity::Rows(index, store).find(kHeldBlobs, name).has_value();
}

std::vector<std::string> blobs_held_by(const storage::Writes& batch) {
  static const std::string prefix = entity::keys::row(blob_index_address(), kHeldBlobs.name, "");
  std::vector<std::string> names;
  for (auto write = batch.lower_bound(prefix); write != batch.end() && write->first.starts_with(prefix); ++write) {
    if (write->second) names.push_back(write->first.substr(prefix.size()));
  }
  return names;
}

std::vector<std::string> held_blobs(const storage::Reader& store, const std::string& after) {
  const Address index = blob_index_address();
  std::vector<std::string> names;
  for (auto& row : entity::Rows(index, store).scan(kHeldBlobs, "", after + '\0', kHeldBlobsPerPage)) {
    names.push_back(std::move(row.key));
  }
  return names;
}

Kind blob_index_kind() { return Declare<BlobIndex>("blobs").created_by<v1::HoldBlob>().handles<v1::ReleaseBlob>(); }

}  // namespace troupe::actors

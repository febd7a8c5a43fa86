// How a store becomes that of a cluster with one coordinator. No kernel may run on it meanwhile.
#pragma once

#include <expected>
#include <string>

#include "proto/node.pb.h"
#include "proto/vault.pb.h"
#include "storage/store.hpp"

namespace troupe::actors {

struct Founder {
  std::string name;
  std::string instance_key;  // Public.
  std::string credential;    // Fingerprints of keys.
  std::string admin;
  v1::Keyring keyring;  // It holds the founder's envelope.
};

std::expected<void, std::string> found_cluster(storage::Store& store, const std::string& id, const Founder& founder,
                                               const v1::Settings& settings = {});

// For a restored store, or that of a coordinator that survived the others. The cluster is paused, its join tokens are
// void, and its other coordinators are forgotten. Its incarnation becomes `incarnation`, or the next if that is no
// later.
std::expected<void, std::string> reincarnate_cluster(storage::Store& store, const Founder& founder,
                                                     uint64_t incarnation);

v1::Keyring keyring_in(const storage::Reader& store);
// Nothing while the store is empty.
std::optional<v1::ClusterView> view_in(const storage::Reader& store);

}  // namespace troupe::actors

#include "actors/api/api.hpp"

#include "actors/addresses.hpp"
#include "actors/cluster/founding.hpp"
#include "actors/vault/keyring.hpp"

namespace troupe::actors {

bool Api::is_fresh() const { return ask<v1::ClusterState>(cluster_address(), v1::ReadCluster()).has_value(); }

std::expected<v1::Keys, entity::Refusal> Api::keys() const {
  auto opened = open_keyring(keyring_in(store), membership.identity().envelope_key());
  if (!opened) return refusal(entity::Refusal::Code::internal, "cannot open the cluster's keys: " + opened.error());
  return *std::move(opened);
}

}  // namespace troupe::actors

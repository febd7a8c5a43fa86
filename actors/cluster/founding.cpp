#include "actors/cluster/founding.hpp"

#include "actors/cluster/cluster.hpp"
#include "actors/vault/vault.hpp"
#include "runtime/entity/amendment.hpp"
#include "runtime/entity/inspection.hpp"
#include "runtime/journal/replica.hpp"
#include "storage/data_directory.hpp"

namespace troupe::actors {
namespace {

using entity::stored_state;

// The journal is made local last, so that a former member never leads its old incarnation alone.
std::expected<void, std::string> seat_founder(storage::Store& store, entity::Amendment& amendment,
                                              v1::ClusterState cluster, const Founder& founder) {
  cluster.set_version(cluster.version() + 1);
  cluster.set_trusted_generation(founder.keyring.authorities_size());
  if (std::ranges::count(cluster.admin_keys(), founder.admin) == 0) cluster.add_admin_keys(founder.admin);
  cluster.clear_members();
  v1::Member& member = *cluster.add_members();
  member.set_name(founder.name);
  member.set_seat(v1::Member::VOTER);
  member.set_seating(cluster.version());
  *member.mutable_setup() = wanted_setup(cluster);
  amendment.set_state(cluster_address(), cluster);

  auto vault = stored_state<v1::VaultState>(store, vault_address()).value_or(v1::VaultState());
  *vault.mutable_keyring() = founder.keyring;
  amendment.set_state(vault_address(), vault);

  v1::CredentialState credential;
  credential.set_role(v1::ROLE_COORDINATOR);
  credential.set_instance_key(founder.instance_key);
  credential.set_live_key(founder.credential);
  amendment.set_state(credential_address(founder.name), credential);

  v1::AdmitPeer admission;
  admission.set_role(v1::ROLE_COORDINATOR);
  amendment.send(peer_address(founder.name), admission);
  if (auto amended = amendment.apply(); !amended) return amended;
  return journal::Replica::found(store, storage::kFormatVersion);
}

}  // namespace

std::expected<void, std::string> found_cluster(storage::Store& store, const std::string& id, const Founder& founder,
                                               const v1::Settings& settings) {
  v1::ClusterState cluster;
  cluster.set_id(id);
  cluster.set_incarnation(1);
  *cluster.mutable_settings()->mutable_settings() = settings;
  entity::Amendment amendment(store);
  return seat_founder(store, amendment, std::move(cluster), founder);
}

std::expected<void, std::string> reincarnate_cluster(storage::Store& store, const Founder& founder,
                                                     uint64_t incarnation) {
  auto cluster = stored_state<v1::ClusterState>(store, cluster_address()).value();
  cluster.set_incarnation(std::max(incarnation, cluster.incarnation() + 1));
  cluster.set_paused("it was restored or revived; look at its unfinished runs, then run `troupe cluster resume`");

  entity::Amendment amendment(store);
  v1::Reincarnated reincarnated;
  reincarnated.set_incarnation(cluster.incarnation());
  for (const Address& peer : entity::list_entities(store, peer_address("").text(), "", SIZE_MAX)) {
    amendment.send(peer, reincarnated);
    if (peer.id() == founder.name) continue;
    const Address credential = credential_address(peer.id());
    auto record = stored_state<v1::CredentialState>(store, credential).value_or(v1::CredentialState());
    const bool was_coordinator = record.role() == v1::ROLE_COORDINATOR;
    was_coordinator ? record.set_revoked(true) : record.set_restored(true);
    amendment.set_state(credential, record);
    if (was_coordinator) amendment.send(peer, v1::PeerRemoved());
  }
  amendment.send(catalog_address(), reincarnated);
  amendment.send(tokens_address(), reincarnated);
  amendment.send(vault_address(), v1::ChangeKeys());
  return seat_founder(store, amendment, std::move(cluster), founder);
}

v1::Keyring keyring_in(const storage::Reader& store) {
  return stored_state<v1::VaultState>(store, vault_address()).value_or(v1::VaultState()).keyring();
}

std::optional<v1::ClusterView> view_in(const storage::Reader& store) {
  const auto cluster = stored_state<v1::ClusterState>(store, cluster_address());
  if (!cluster) return std::nullopt;
  v1::ClusterView view;
  view.set_id(cluster->id());
  view.set_incarnation(cluster->incarnation());
  view.set_version(cluster->version());
  *view.mutable_settings() = cluster->settings();
  *view.mutable_members() = cluster->members();
  // The node of `troupe run` has no authority.
  const int generation = static_cast<int>(cluster->trusted_generation());
  if (generation > 0) view.set_authority(keyring_in(store).authorities().at(generation - 1));
  return view;
}

}  // namespace troupe::actors

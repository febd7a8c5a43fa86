#include "actors/vault/keyring.hpp"

#include <algorithm>
#include <map>

#include "actors/vault/secret_name.hpp"
#include "runtime/security/sealing.hpp"

namespace troupe::actors {
namespace {

constexpr std::string_view kKeyringBinding = "troupe keyring";

// Public keys, by name.
using Holders = std::map<std::string, std::string, std::less<>>;

Holders holders_of(const v1::Keyring& keyring) {
  Holders holders;
  for (const auto& envelope : keyring.envelopes()) holders[envelope.holder().name()] = envelope.holder().public_key();
  return holders;
}

bool can_hold(const v1::KeyHolder& holder) {
  return !holder.name().empty() && security::close_envelope(holder.public_key(), {});
}

std::string unfit_holder(const v1::KeyHolder& holder) {
  return "the key holder \"" + holder.name() + "\" needs a name and an X25519 public key";
}

void store_authority(const security::Authority& authority, v1::Keys::Authority& stored) {
  stored.set_certificate(authority.certificate);
  stored.set_key(authority.key);
  stored.set_endorsements(authority.endorsements);
}

void found_etcd_authority(std::string_view cluster_id, v1::Keys& keys) {
  store_authority(security::create_authority("Troupe etcd " + std::string(cluster_id)), *keys.mutable_etcd_authority());
}

void advance_authority(v1::Keys::Authority& stored) {
  store_authority(security::next_generation(authority_of(stored)), stored);
}

void list_authorities(const v1::Keys& keys, v1::Keyring& keyring) {
  keyring.add_authorities(keys.authority().certificate());
  keyring.add_etcd_authorities(keys.etcd_authority().certificate());
}

void add_vault_key(const v1::Keyring& keyring, v1::Keys& keys) {
  v1::Keys::VaultKey& added = *keys.add_vault_keys();
  added.set_number(keyring.vault_key() + 1);
  added.set_key(security::generate_secret_key());
}

// The next version. Closing an envelope takes only a public key, so each version has a root key of its own.
v1::Keyring locked(v1::Keyring keyring, const v1::Keys& keys, const Holders& holders) {
  const std::string root_key = security::generate_secret_key();
  keyring.set_version(keyring.version() + 1);
  keyring.set_keys(security::seal(root_key, kKeyringBinding, keys.SerializeAsString()));
  keyring.set_oldest_vault_key(keys.vault_keys().begin()->number());
  keyring.set_vault_key(keys.vault_keys().rbegin()->number());
  keyring.clear_envelopes();
  for (const auto& [name, public_key] : holders) {
    v1::Keyring::Envelope& envelope = *keyring.add_envelopes();
    envelope.mutable_holder()->set_name(name);
    envelope.mutable_holder()->set_public_key(public_key);
    envelope.set_root_key(security::close_envelope(public_key, root_key).value());
  }
  return keyring;
}

struct Membership {
  Holders holders;
  bool shuts_out = false;  // Somebody who knows the keys is to know them no longer.
  std::string rejection;
};

Membership membership_after(const Holders& before, const v1::ChangeKeys& change) {
  Membership after{before};
  for (const std::string& name : change.drop()) after.shuts_out |= after.holders.erase(name) != 0;
  for (const v1::KeyHolder& holder : change.add()) {
    if (!can_hold(holder)) {
      after.rejection = unfit_holder(holder);
      continue;
    }
    const auto former = before.find(holder.name());
    after.shuts_out |= former != before.end() && former->second != holder.public_key();
    after.holders[holder.name()] = holder.public_key();
  }
  if (after.holders.size() > after.holders.count(kRecoveryHolder)) return after;
  return {before, false, "no coordinator would be left to hold the keys; add another first"};
}

}  // namespace

v1::Keyring create_keyring(std::string_view cluster_id, const v1::KeyHolder& founder) {
  v1::Keyring keyring;
  keyring.set_cluster_id(std::string(cluster_id));
  v1::Keys keys;
  store_authority(security::create_authority("Troupe " + keyring.cluster_id()), *keys.mutable_authority());
  found_etcd_authority(cluster_id, keys);
  list_authorities(keys, keyring);
  add_vault_key(keyring, keys);
  return locked(std::move(keyring), keys, {{founder.name(), founder.public_key()}});
}

std::expected<v1::Keys, std::string> open_keyring(const v1::Keyring& keyring, std::string_view private_key) {
  for (const v1::Keyring::Envelope& envelope : keyring.envelopes()) {
    const auto root_key = security::open_envelope(private_key, envelope.root_key());
    if (!root_key) continue;
    const auto plain = security::unseal(*root_key, kKeyringBinding, keyring.keys());
    if (v1::Keys keys; plain && keys.ParseFromString(*plain)) return keys;
    return std::unexpected("the cluster's keyring is damaged; restore a backup");
  }
  return std::unexpected(
      "this key does not open the cluster's keyring: it is of no current coordinator or recovery key");
}

std::expected<ChangedKeyring, std::string> change_keyring(const v1::Keyring& keyring, std::string_view private_key,
                                                          const v1::ChangeKeys& change) {
  auto keys = open_keyring(keyring, private_key);
  if (!keys) return std::unexpected(keys.error());
  const Holders before = holders_of(keyring);
  const Membership after = membership_after(before, change);
  const bool rotates_all = change.rotate_all() || after.shuts_out;
  const bool rotates_vault_key = rotates_all || change.rotate_vault_key();
  if (!rotates_vault_key && after.holders == before) return ChangedKeyring{keyring, after.rejection};

  v1::Keyring changed = keyring;
  if (rotates_vault_key) add_vault_key(keyring, *keys);
  if (rotates_all) {
    advance_authority(*keys->mutable_authority());
    advance_authority(*keys->mutable_etcd_authority());
    list_authorities(*keys, changed);
  }
  return ChangedKeyring{locked(std::move(changed), *keys, after.holders), after.rejection};
}

std::expected<v1::Keyring, std::string> retire_old_keys(const v1::Keyring& keyring, std::string_view private_key) {
  auto keys = open_keyring(keyring, private_key);
  if (!keys) return std::unexpected(keys.error());
  keys->mutable_vault_keys()->DeleteSubrange(0, keys->vault_keys_size() - 1);
  return locked(keyring, *keys, holders_of(keyring));
}

std::expected<v1::Keyring, std::string> reincarnate_keyring(const v1::Keyring& keyring, std::string_view private_key,
                                                            const v1::KeyHolder& survivor) {
  if (!can_hold(survivor)) return std::unexpected(unfit_holder(survivor));
  auto keys = open_keyring(keyring, private_key);
  if (!keys) return std::unexpected(keys.error());
  Holders holders = holders_of(keyring);
  std::erase_if(holders, [](const auto& holder) { return holder.first != kRecoveryHolder; });
  holders[survivor.name()] = survivor.public_key();

  v1::Keyring reborn = keyring;
  add_vault_key(keyring, *keys);
  advance_authority(*keys->mutable_authority());
  found_etcd_authority(keyring.cluster_id(), *keys);
  list_authorities(*keys, reborn);
  std::ranges::fill(*reborn.mutable_etcd_authorities(), keys->etcd_authority().certificate());
  return locked(std::move(reborn), *keys, holders);
}

security::Authority authority_of(const v1::Keys::Authority& stored) {
  return {stored.certificate(), stored.key(), stored.endorsements()};
}

std::expected<v1::SealedSecret, std::string> seal_secret(const v1::Keys& keys, std::string_view scope,
                                                         std::string_view name, std::string_view value) {
  const auto stored = stored_name(scope, name);
  if (!stored) return std::unexpected(stored.error());
  if (value.empty() || value.size() > kMaxSecretBytes) return std::unexpected("a secret's value is 1 byte to 64 KiB");

  const v1::Keys::VaultKey& key = keys.vault_keys().at(keys.vault_keys_size() - 1);
  v1::SealedSecret secret;
  secret.set_scope(stored->scope);
  secret.set_name(stored->name);
  secret.set_key(key.number());
  secret.set_sealed(security::seal(key.key(), secret_key(stored->scope, stored->name), value));
  return secret;
}

std::expected<std::string, std::string> unseal_secret(const v1::Keys& keys, const v1::SealedSecret& secret) {
  const std::string title = "the secret " + secret_title(secret.scope(), secret.name());
  const auto key = std::ranges::find(keys.vault_keys(), secret.key(), &v1::Keys::VaultKey::number);
  if (key == keys.vault_keys().end()) {
    return std::unexpected(title + " is sealed under vault key " + std::to_string(secret.key()) +
                           ", which this keyring lacks; try again, and if that fails set it again");
  }
  auto value = security::unseal(key->key(), secret_key(secret.scope(), secret.name()), secret.sealed());
  if (!value) return std::unexpected(title + " is damaged; set it again");
  return *std::move(value);
}

}  // namespace troupe::actors

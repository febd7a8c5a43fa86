// What can be done with a keyring by one who holds a private key for one of its envelopes.
#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "proto/vault.pb.h"
#include "runtime/security/authority.hpp"

namespace troupe::actors {

// No node can have this name.
inline constexpr std::string_view kRecoveryHolder = "recovery key";

// Throws if the founder's key is not one.
v1::Keyring create_keyring(std::string_view cluster_id, const v1::KeyHolder& founder);
std::expected<v1::Keys, std::string> open_keyring(const v1::Keyring& keyring, std::string_view private_key);

// For a restored or revived cluster: `survivor` and the recovery key are the only holders, everything is rotated, and
// every generation of etcd's authority is one that nothing earlier leads to.
std::expected<v1::Keyring, std::string> reincarnate_keyring(const v1::Keyring& keyring, std::string_view private_key,
                                                            const v1::KeyHolder& survivor);

struct ChangedKeyring {
  v1::Keyring keyring;    // Of the same version, if there was nothing to do.
  std::string rejection;  // Why a part that can never be done was left out.
};

std::expected<ChangedKeyring, std::string> change_keyring(const v1::Keyring& keyring, std::string_view private_key,
                                                          const v1::ChangeKeys& change);
// Keeps only the vault key that seals.
std::expected<v1::Keyring, std::string> retire_old_keys(const v1::Keyring& keyring, std::string_view private_key);

security::Authority authority_of(const v1::Keys::Authority& stored);

// An error says what is wrong with the scope, the name or the size.
std::expected<v1::SealedSecret, std::string> seal_secret(const v1::Keys& keys, std::string_view scope,
                                                         std::string_view name, std::string_view value);
std::expected<std::string, std::string> unseal_secret(const v1::Keys& keys, const v1::SealedSecret& secret);

}  // namespace troupe::actors

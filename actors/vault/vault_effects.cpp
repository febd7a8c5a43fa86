// The vault's cryptography. Requests and results are journaled, so nothing leaves here unsealed.
#include "actors/vault/keyring.hpp"
#include "actors/vault/secret_name.hpp"
#include "actors/vault/secret_table.hpp"
#include "actors/vault/vault.hpp"

namespace troupe::actors {
namespace {

using entity::EffectCall;
using entity::EffectError;
using entity::EffectResult;

EffectResult<v1::KeyringChanged> perform_change(const v1::ChangeKeyring& request, std::string_view private_key) {
  v1::KeyringChanged outcome;
  outcome.set_ticket(request.ticket());
  if (request.retire_old_keys()) {
    auto keyring = retire_old_keys(request.keyring(), private_key);
    if (!keyring) return std::unexpected(EffectError{keyring.error()});
    *outcome.mutable_keyring() = *std::move(keyring);
    outcome.set_retired_old_keys(true);
    return outcome;
  }
  auto changed = change_keyring(request.keyring(), private_key, request.change());
  if (!changed) return std::unexpected(EffectError{changed.error()});
  *outcome.mutable_keyring() = std::move(changed->keyring);
  outcome.set_rejection(changed->rejection);
  return outcome;
}

EffectResult<v1::SecretsResealed> perform_reseal(const v1::ResealSecrets& request, const entity::Rows& rows,
                                                 std::string_view private_key) {
  const auto keys = open_keyring(request.keyring(), private_key);
  if (!keys) return std::unexpected(EffectError{keys.error()});

  v1::SecretsResealed outcome;
  outcome.set_ticket(request.ticket());
  const auto page = rows.scan(kSecrets, "", request.from(), kSecretsPerScan);
  if (page.size() == kSecretsPerScan) outcome.set_next(page.back().key + '\0');
  for (const auto& [key, secret] : page) {
    if (secret.key() == request.keyring().vault_key()) continue;
    // No key will ever open a damaged secret, so it is no reason to keep the old ones.
    const auto value = unseal_secret(*keys, secret);
    if (!value) {
      outcome.set_unreadable_secret(secret_title(secret.scope(), secret.name()));
      continue;
    }
    v1::SealedSecret& resealed = *outcome.add_secrets();
    resealed = seal_secret(*keys, secret.scope(), secret.name(), *value).value();
    resealed.set_updated_unix_ms(secret.updated_unix_ms());
  }
  return outcome;
}

}  // namespace

void add_vault_effects(entity::Effects& effects, std::string private_key) {
  effects.add<v1::ChangeKeyring>([private_key](const v1::ChangeKeyring& request, const EffectCall& /*call*/) {
    return perform_change(request, private_key);
  });
  effects.add<v1::ResealSecrets>(
      [private_key = std::move(private_key)](const v1::ResealSecrets& request, const EffectCall& call) {
        return perform_reseal(request, call.rows(), private_key);
      });
}

}  // namespace troupe::actors

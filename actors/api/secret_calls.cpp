// Secrets and keys. A value is sealed before any entity sees it, and opened only for the attempt that names it.
#include "actors/addresses.hpp"
#include "actors/api/api.hpp"
#include "actors/cluster/founding.hpp"
#include "actors/vault/keyring.hpp"
#include "actors/vault/vault.hpp"
#include "proto/link.pb.h"
#include "runtime/security/sealing.hpp"

namespace troupe::actors {
namespace {

using entity::Refusal;

constexpr std::chrono::seconds kKeyChangePatience{20};

Reply set_secret(const Api& api, const v1::SetSecretRequest& request) {
  const auto keys = api.keys();
  if (!keys) return std::unexpected(keys.error());
  auto sealed = seal_secret(*keys, request.scope(), request.name(), request.value());
  if (!sealed) return refusal(Refusal::Code::invalid, sealed.error());
  return api.leadership.await({vault_address(), make_body(*std::move(sealed))});
}

Reply change_keys(const Api& api, v1::ChangeKeys change, const std::string& request_id) {
  const auto ticket = api.ask<v1::KeyChange>(vault_address(), std::move(change), request_id);
  if (!ticket) return std::unexpected(ticket.error());
  return api.leadership.await({vault_address(), make_body(*ticket), "", kKeyChangePatience});
}

Reply rotate_keys(const Api& api, const v1::RotateKeysRequest& request) {
  v1::ChangeKeys change;
  change.set_rotate_vault_key(true);
  change.set_rotate_all(request.all());
  return change_keys(api, std::move(change), request.request_id());
}

Reply set_recovery_key(const Api& api, const v1::SetRecoveryKeyRequest& request) {
  if (!security::close_envelope(request.public_key(), ""))
    return refusal(Refusal::Code::invalid, "that is no X25519 key");
  v1::ChangeKeys change;
  v1::KeyHolder& holder = *change.add_add();
  holder.set_name(std::string(kRecoveryHolder));
  holder.set_public_key(request.public_key());
  const Reply changed = change_keys(api, std::move(change), "");
  return changed ? make_body(v1::Empty()) : changed;
}

Reply fetch_secrets(const Api& api, const v1::FetchSecrets& request, const v1::Identity& node) {
  v1::ClaimSecrets claim;
  claim.set_offer(request.offer());
  const auto grant = api.ask<v1::SecretGrant>(peer_address(node.name()), std::move(claim));
  if (!grant) return std::unexpected(grant.error());

  const uint64_t version = keyring_in(api.store).version();
  v1::FindSecrets search;
  *search.mutable_names() = grant->names();
  search.set_repository(grant->repository());
  const auto found = api.ask<v1::SealedSecrets>(vault_address(), std::move(search));
  const auto keys = found ? api.keys() : std::unexpected(found.error());
  if (!keys) return std::unexpected(keys.error());

  v1::Secrets secrets;
  for (const v1::SealedSecret& sealed : found->secrets()) {
    auto value = unseal_secret(*keys, sealed);
    // A rotation may have changed its key since it was read.
    if (!value)
      return refusal(keyring_in(api.store).version() == version ? Refusal::Code::refused : Refusal::Code::busy,
                     value.error());
    v1::Secrets::Secret& secret = *secrets.add_secrets();
    secret.set_name(sealed.name());
    secret.set_value(*std::move(value));
  }
  return make_body(std::move(secrets));
}

}  // namespace

void add_secret_calls(const Api& api) {
  const auto to_vault = [](const auto&) { return vault_address(); };
  api.at_leader<v1::SetSecretRequest>(set_secret);
  api.relay<v1::DeleteSecretRequest>(to_vault);
  api.relay<v1::ListSecretsRequest>(to_vault);
  api.at_leader<v1::RotateKeysRequest>(rotate_keys);
  api.at_leader<v1::SetRecoveryKeyRequest>(set_recovery_key);
  api.desk.add_blocking<v1::FetchSecrets>(Desk::For::nodes, Desk::At::leader,
                                          std::bind_front(fetch_secrets, std::cref(api)));
}

}  // namespace troupe::actors

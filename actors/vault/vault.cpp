// The vault keeps the keyring and the sealed secrets. A change of keys goes in three stages: the keyring is changed,
// each secret is sealed under its newest vault key, and the older ones are retired.
#include "actors/vault/vault.hpp"

#include <algorithm>

#include "actors/vault/keyring.hpp"
#include "actors/vault/secret_name.hpp"
#include "actors/vault/secret_table.hpp"
#include "runtime/security/sealing.hpp"

namespace troupe::actors {
namespace {

using entity::Refusal;
using entity::Turn;

constexpr entity::Repeatable kVaultEffectPolicy{.attempts = 3, .first_backoff = std::chrono::milliseconds(200)};
constexpr std::chrono::seconds kVaultRetryDelay{5};
constexpr const char* kVaultRetryTimer = "retry";

template <class Items, class Predicate>
void remove_where(Items& items, Predicate matches) {
  items.erase(std::remove_if(items.begin(), items.end(), matches), items.end());
}

// The one change that does what the two would do in turn.
void merge_change(v1::ChangeKeys& merged, const v1::ChangeKeys& later) {
  const auto cancel_add = [&](const std::string& name) {
    remove_where(*merged.mutable_add(), [&](const v1::KeyHolder& holder) { return holder.name() == name; });
  };
  for (const std::string& name : later.drop()) {
    cancel_add(name);
    if (std::ranges::count(merged.drop(), name) == 0) merged.add_drop(name);
  }
  for (const v1::KeyHolder& holder : later.add()) {
    cancel_add(holder.name());
    *merged.add_add() = holder;
  }
  merged.set_rotate_vault_key(merged.rotate_vault_key() || later.rotate_vault_key());
  merged.set_rotate_all(merged.rotate_all() || later.rotate_all());
}

void leave_out_coordinators(v1::ChangeKeys& change) {
  remove_where(*change.mutable_add(), [](const v1::KeyHolder& holder) { return holder.name() != kRecoveryHolder; });
  remove_where(*change.mutable_drop(), [](const std::string& name) { return name != kRecoveryHolder; });
}

class Vault : public entity::Entity<v1::VaultState> {
 public:
  void on(const v1::FoundVault& request, Turn& /*turn*/) {
    if (!state_.has_keyring()) take_keyring(request.keyring());
  }

  void on(const v1::SealedSecret& secret, Turn& turn) {
    const auto stored = stored_name(secret.scope(), secret.name());
    if (!stored) return turn.refuse(Refusal::Code::invalid, stored.error());
    const size_t size = secret.sealed().size();
    if (stored->scope != secret.scope() || stored->name != secret.name() || size <= security::kSealOverheadBytes ||
        size > kMaxSecretBytes + security::kSealOverheadBytes) {
      return turn.refuse(Refusal::Code::invalid, "that is not a sealed secret");
    }
    if (secret.key() != state_.keyring().vault_key()) {
      return turn.refuse(Refusal::Code::busy, "the vault's key has just changed; set the secret again");
    }
    v1::SealedSecret row = secret;
    row.set_updated_unix_ms(turn.unix_ms());
    turn.put(kSecrets, secret_key(row.scope(), row.name()), row);
  }

  void on(const v1::DeleteSecretRequest& request, Turn& turn) {
    const auto stored = stored_name(request.scope(), request.name());
    if (!stored) return turn.refuse(Refusal::Code::invalid, stored.error());
    const std::string key = secret_key(stored->scope, stored->name);
    if (!turn.find(kSecrets, key)) {
      return turn.refuse(Refusal::Code::not_found, "there is no secret " + secret_title(stored->scope, stored->name));
    }
    turn.remove(kSecrets, key);
  }

  void on(const v1::ListSecretsRequest& request, Turn& turn) { turn.reply(list_secrets(turn, request.page_token())); }

  void on(const v1::FindSecrets& request, Turn& turn) {
    auto found = find_secrets(turn, request);
    if (!found) return turn.refuse(Refusal::Code::refused, found.error());
    turn.reply(*std::move(found));
  }

  void on(const v1::ChangeKeys& request, Turn& turn) {
    notice_restore(turn);
    merge_change(*state_.mutable_next(), request);
    v1::KeyChange change;
    change.set_number(last_change());
    turn.reply(std::move(change));
    if (!state_.working()) proceed(turn);
  }

  void on(const v1::KeyChange& change, Turn& turn) {
    if (change.number() == 0 || change.number() > last_change()) {
      return turn.refuse(Refusal::Code::not_found, "there is no such change of keys");
    }
    if (change.number() > state_.changes_done()) {
      if (turn.wait_for_change()) return;
      const std::string cause = state_.last_error().empty() ? "" : "; the last try failed: " + state_.last_error();
      return turn.refuse(Refusal::Code::busy, "the keys are still being changed" + cause);
    }
    if (change.number() == state_.rejected_change()) return turn.refuse(Refusal::Code::refused, state_.rejection());
    v1::RotateKeysResponse response;
    response.set_vault_key(state_.keyring().oldest_vault_key());
    turn.reply(std::move(response));
  }

  void on(const v1::KeyringChanged& outcome, Turn& turn) {
    if (!accept_outcome(outcome.ticket(), turn)) return;
    take_keyring(outcome.keyring());
    if (!outcome.retired_old_keys()) state_.mutable_in_hand()->Clear();
    if (!outcome.rejection().empty()) {
      state_.set_rejected_change(state_.changes_done() + 1);
      state_.set_rejection(outcome.rejection());
    }
    proceed(turn);
  }

  void on(const v1::SecretsResealed& outcome, Turn& turn) {
    if (!accept_outcome(outcome.ticket(), turn)) return;
    for (const v1::SealedSecret& secret : outcome.secrets()) {
      // One that was set meanwhile is under the newest key, since no other is taken.
      const std::string key = secret_key(secret.scope(), secret.name());
      const auto present = turn.find(kSecrets, key);
      if (present && present->key() != secret.key()) turn.put(kSecrets, key, secret);
    }
    if (!outcome.unreadable_secret().empty()) state_.set_unreadable_secret(outcome.unreadable_secret());
    state_.set_reseal_from(outcome.next());
    state_.set_resealed(outcome.next().empty());
    proceed(turn);
  }

  void on(const v1::EffectFailed& failure, Turn& turn) { retry_later(failure.error(), turn); }

  // It may have been the outcome that the vault waits for.
  void on(const v1::MessageDropped& dropped, Turn& turn) { retry_later(dropped.letter().error(), turn); }

  void on(const v1::RetryVaultWork& /*timer*/, Turn& turn) {
    if (!notice_restore(turn)) proceed(turn);
  }

 private:
  uint64_t last_change() const {
    return state_.changes_done() + (state_.has_in_hand() ? 1 : 0) + (state_.has_next() ? 1 : 0);
  }

  void take_keyring(const v1::Keyring& keyring) {
    *state_.mutable_keyring() = keyring;
    start_from_keyring();
  }

  void start_from_keyring() {
    state_.set_known_version(state_.keyring().version());
    state_.clear_reseal_from();
    state_.set_resealed(false);
  }

  // A restore replaces the keyring behind the vault's back. The coordinators that were to be added or dropped are of
  // the former cluster, and one of them may have the survivor's name.
  bool notice_restore(Turn& turn) {
    if (state_.known_version() == state_.keyring().version()) return false;
    if (state_.has_in_hand()) leave_out_coordinators(*state_.mutable_in_hand());
    if (state_.has_next()) leave_out_coordinators(*state_.mutable_next());
    start_from_keyring();
    forget_failure(turn);
    proceed(turn);
    return true;
  }

  bool accept_outcome(uint64_t ticket, Turn& turn) {
    if (notice_restore(turn) || !state_.working() || ticket != state_.ticket()) return false;
    forget_failure(turn);
    return true;
  }

  void retry_later(const std::string& error, Turn& turn) {
    if (notice_restore(turn) || !state_.working()) return;
    state_.set_last_error(error);
    turn.set_timer(kVaultRetryTimer, kVaultRetryDelay, v1::RetryVaultWork());
  }

  void forget_failure(Turn& turn) {
    state_.clear_last_error();
    turn.cancel_timer(kVaultRetryTimer);
  }

  // Asks for the effect that the state calls for, in place of any that is under way.
  void proceed(Turn& turn) {
    for (state_.set_working(false);;) {
      if (state_.in_hand().ByteSizeLong() != 0) return request_change(turn);
      if (state_.keyring().oldest_vault_key() != state_.keyring().vault_key()) {
        return state_.resealed() ? request_retirement(turn) : request_page(turn);
      }
      if (state_.has_in_hand()) state_.set_changes_done(state_.changes_done() + 1);
      state_.set_allocated_in_hand(state_.release_next());
      if (!state_.has_in_hand()) return;
    }
  }

  void request_change(Turn& turn) {
    v1::ChangeKeyring effect;
    *effect.mutable_change() = state_.in_hand();
    request(std::move(effect), turn);
  }

  void request_page(Turn& turn) {
    v1::ResealSecrets effect;
    effect.set_from(state_.reseal_from());
    request(std::move(effect), turn);
  }

  void request_retirement(Turn& turn) {
    v1::ChangeKeyring effect;
    effect.set_retire_old_keys(true);
    request(std::move(effect), turn);
  }

  template <class Effect>
  void request(Effect effect, Turn& turn) {
    state_.set_working(true);
    state_.set_ticket(state_.ticket() + 1);
    effect.set_ticket(state_.ticket());
    *effect.mutable_keyring() = state_.keyring();
    turn.request(std::move(effect), kVaultEffectPolicy);
  }
};

}  // namespace

entity::Kind vault_kind() {
  return entity::Declare<Vault>("vault")
      .created_by<v1::FoundVault>()
      .handles<v1::SealedSecret, v1::DeleteSecretRequest, v1::ListSecretsRequest, v1::FindSecrets, v1::ChangeKeys,
               v1::KeyChange, v1::KeyringChanged, v1::SecretsResealed, v1::EffectFailed, v1::MessageDropped,
               v1::RetryVaultWork>();
}

}  // namespace troupe::actors

#pragma once

#include <doctest/doctest.h>

#include <map>

#include "actors/vault/keyring.hpp"
#include "actors/vault/secret_table.hpp"
#include "actors/vault/vault.hpp"
#include "runtime/security/sealing.hpp"
#include "tests/sim/machine.hpp"

namespace troupe::actors {

struct Holder {
  v1::KeyHolder named() const {
    v1::KeyHolder holder;
    holder.set_name(name);
    holder.set_public_key(security::envelope_public_key(private_key));
    return holder;
  }

  std::string name;
  std::string private_key = security::generate_secret_key();
};

inline v1::ChangeKeys adding(const Holder& holder) {
  v1::ChangeKeys change;
  *change.add_add() = holder.named();
  return change;
}

inline v1::ChangeKeys dropping(const Holder& holder) {
  v1::ChangeKeys change;
  change.add_drop(holder.name);
  return change;
}

inline v1::ChangeKeys rotating(bool all = false) {
  v1::ChangeKeys change;
  all ? change.set_rotate_all(true) : change.set_rotate_vault_key(true);
  return change;
}

using Values = std::map<std::string, std::string>;

// A founded vault on a simulated machine, with its real effects.
struct VaultBench {
  explicit VaultBench(uint64_t seed = 1) : world(seed) {
    v1::FoundVault found;
    *found.mutable_keyring() = create_keyring("test", leader.named());
    REQUIRE(ask(found));
  }

  template <class M>
  sim::Machine::Pending send(const M& message, entity::Duration patience = {}) {
    return machine.ask({vault_address(), entity::make_body(message), "", patience});
  }

  template <class M>
  entity::Reply ask(const M& message) {
    const auto pending = send(message);
    machine.settle();
    return pending->value();
  }

  template <class Answer, class M>
  Answer answer_to(const M& message) {
    return dynamic_cast<const Answer&>(*ask(message).value());
  }

  v1::KeyChange change(const v1::ChangeKeys& request) { return answer_to<v1::KeyChange>(request); }

  entity::Reply set(const std::string& name, const std::string& value, const std::string& scope = "") {
    return ask(seal_secret(keys(), scope, name, value).value());
  }

  entity::Reply erase(const std::string& name, const std::string& scope = "") {
    v1::DeleteSecretRequest request;
    request.set_scope(scope);
    request.set_name(name);
    return ask(request);
  }

  // Sets more than two pages of secrets.
  Values fill() {
    Values values;
    for (int i = 10; i < 50; ++i) values["S" + std::to_string(i)] = "plain value " + std::to_string(i);
    for (const auto& [name, value] : values) REQUIRE(set(name, value));
    return values;
  }

  // With no names, all.
  static v1::FindSecrets finding(const std::string& repository, const std::vector<std::string>& names = {}) {
    v1::FindSecrets request;
    request.set_repository(repository);
    request.mutable_names()->set_all(names.empty());
    for (const std::string& name : names) request.mutable_names()->add_names(name);
    return request;
  }

  Values values(const std::string& repository = "", const std::vector<std::string>& names = {}) {
    const auto found = answer_to<v1::SealedSecrets>(finding(repository, names));
    const v1::Keys opened = keys();
    Values plain;
    for (const v1::SealedSecret& secret : found.secrets()) plain[secret.name()] = unseal_secret(opened, secret).value();
    return plain;
  }

  // Performs the oldest effect, and returns what hands in its outcome.
  std::function<void()> perform() {
    entity::Effects effects;
    add_vault_effects(effects, leader.private_key);
    const entity::EffectCall call = machine.effects.at(0);
    machine.effects.pop_front();
    return [this, call, outcome = effects.perform(call)] { machine.kernel().finish_effect(call, outcome); };
  }

  void step() {
    perform()();
    machine.settle();
  }

  void work_for(std::chrono::seconds duration = std::chrono::seconds(10)) {
    for (const auto end = world.now + duration; world.now < end; machine.run_for(std::chrono::milliseconds(100))) {
      while (!machine.effects.empty()) step();
    }
  }

  // What the offline commands do.
  void restore_as(const Holder& survivor) {
    v1::VaultState restored = state();
    *restored.mutable_keyring() = reincarnate_keyring(restored.keyring(), leader.private_key, survivor.named()).value();
    v1::EntityRecord stored = record();
    stored.set_state(restored.SerializeAsString());
    REQUIRE(machine.journal.commit({{entity::keys::entity(vault_address()), stored.SerializeAsString()}}));
    leader = survivor;
    machine.restart();
    machine.settle();
  }

  v1::EntityRecord record() const {
    return entity::parse_stored<v1::EntityRecord>(machine.journal.get(entity::keys::entity(vault_address())).value());
  }
  v1::VaultState state() const { return entity::parse_stored<v1::VaultState>(record().state()); }
  v1::Keyring keyring() const { return state().keyring(); }
  v1::Keys keys() const { return open_keyring(keyring(), leader.private_key).value(); }
  bool opens_for(const Holder& holder) const { return open_keyring(keyring(), holder.private_key).has_value(); }

  std::string journal_text() const {
    std::string text;
    for (const auto& [key, value] : machine.journal.scan({"", "\xff"}, SIZE_MAX)) text += key + value;
    return text;
  }

  Holder leader{"first"};
  sim::World world;
  sim::Machine machine{world, [] { return std::vector{vault_kind()}; }};
};

}  // namespace troupe::actors

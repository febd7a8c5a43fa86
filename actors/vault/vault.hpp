#pragma once

#include <string>

#include "runtime/entity/effect.hpp"
#include "runtime/entity/entity.hpp"

namespace troupe::actors {

inline entity::Address vault_address() { return {"vault", "keys"}; }

// Beside the messages of vault.proto it takes a SealedSecret, to store, DeleteSecretRequest and ListSecretsRequest.
entity::Kind vault_kind();

// `private_key` opens this coordinator's envelope.
void add_vault_effects(entity::Effects& effects, std::string private_key);

}  // namespace troupe::actors

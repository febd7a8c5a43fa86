// The vault's rows.
#pragma once

#include <expected>
#include <string>

#include "proto/operations.pb.h"
#include "proto/vault.pb.h"
#include "runtime/entity/rows.hpp"

namespace troupe::actors {

// By secret_key.
inline constexpr entity::Table<v1::SealedSecret> kSecrets{"secrets"};

// So many of the largest secrets make 1 MiB.
inline constexpr size_t kSecretsPerScan = 16;

// Sorted by name. An error says that they are too large together.
std::expected<v1::SealedSecrets, std::string> find_secrets(const entity::Rows& rows, const v1::FindSecrets& wanted);

v1::ListSecretsResponse list_secrets(const entity::Rows& rows, std::string_view page_token);

}  // namespace troupe::actors

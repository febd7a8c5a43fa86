// How a secret is named, and where the vault keeps it.
#pragma once

#include <cstddef>
#include <expected>
#include <string>
#include <string_view>

namespace troupe::actors {

inline constexpr size_t kMaxSecretBytes = size_t{64} << 10;

// The stored form: a name in upper case, and a scope under `repo/` in lower case.
struct SecretName {
  std::string scope;
  std::string name;
};

// An error states the rule that is broken.
std::expected<std::string, std::string> stored_scope(std::string_view scope);
std::expected<SecretName, std::string> stored_name(std::string_view scope, std::string_view name);

// The key of its row, and what its seal is bound to. A scope's secrets sort together.
std::string secret_key(std::string_view scope, std::string_view name);

// For people.
std::string secret_title(std::string_view scope, std::string_view name);

}  // namespace troupe::actors

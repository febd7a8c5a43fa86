#include "actors/vault/secret_table.hpp"

#include <map>

#include "actors/vault/secret_name.hpp"
#include "runtime/security/sealing.hpp"

namespace troupe::actors {
namespace {

constexpr size_t kMaxSecretBytesPerJob = size_t{1} << 20;
constexpr size_t kSecretsPerListing = 100;

// The secrets of one job. The first to be taken under a name stays.
class JobSecrets {
 public:
  explicit JobSecrets(const entity::Rows& rows) : rows_(rows) {}

  void take_named(std::string_view scope, const v1::SecretNames& names) {
    for (const std::string& name : names.names()) {
      if (too_large()) return;
      if (auto secret = rows_.find(kSecrets, secret_key(scope, name))) take(*std::move(secret));
    }
  }

  void take_all(std::string_view scope) {
    const std::string prefix = secret_key(scope, "");
    for (std::string from; !too_large();) {
      auto page = rows_.scan(kSecrets, prefix, from, kSecretsPerScan);
      if (page.empty()) return;
      from = page.back().key + '\0';
      for (auto& row : page) take(std::move(row.value));
    }
  }

  bool too_large() const { return bytes_ > kMaxSecretBytesPerJob; }

  v1::SealedSecrets release() {
    v1::SealedSecrets all;
    for (auto& [name, secret] : by_name_) *all.add_secrets() = std::move(secret);
    return all;
  }

 private:
  void take(v1::SealedSecret secret) {
    if (by_name_.contains(secret.name())) return;
    bytes_ += secret.name().size() + secret.sealed().size() - security::kSealOverheadBytes;
    v1::SealedSecret& place = by_name_[secret.name()];
    place = std::move(secret);
  }

  const entity::Rows& rows_;
  std::map<std::string, v1::SealedSecret> by_name_;
  size_t bytes_ = 0;
};

}  // namespace

std::expected<v1::SealedSecrets, std::string> find_secrets(const entity::Rows& rows, const v1::FindSecrets& wanted) {
  JobSecrets found(rows);
  const auto take_from = [&](std::string_view scope) {
    wanted.names().all() ? found.take_all(scope) : found.take_named(scope, wanted.names());
  };
  if (const auto own_scope = stored_scope("repo/" + wanted.repository())) take_from(*own_scope);
  take_from("");
  if (found.too_large()) return std::unexpected("the job's secrets are more than 1 MiB together; name fewer of them");
  return found.release();
}

v1::ListSecretsResponse list_secrets(const entity::Rows& rows, std::string_view page_token) {
  auto page = rows.scan(kSecrets, "", page_token, kSecretsPerListing + 1);
  v1::ListSecretsResponse listing;
  if (page.size() > kSecretsPerListing) {
    listing.set_next_page_token(page.back().key);
    page.pop_back();
  }
  for (const auto& [key, secret] : page) {
    v1::ListSecretsResponse::Secret& listed = *listing.add_secrets();
    listed.set_scope(secret.scope());
    listed.set_name(secret.name());
    listed.set_updated_unix_ms(secret.updated_unix_ms());
    listed.set_key(secret.key());
  }
  return listing;
}

}  // namespace troupe::actors

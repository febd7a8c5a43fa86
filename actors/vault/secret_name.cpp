#include "actors/vault/secret_name.hpp"

#include <algorithm>

namespace troupe::actors {
namespace {

constexpr size_t kMaxSecretNameBytes = 255;
constexpr size_t kMaxScopeSegments = 8;
constexpr size_t kMaxScopeSegmentBytes = 100;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
bool fits_name(char letter) { return is_digit(letter) || is_upper(letter) || is_lower(letter) || letter == '_'; }
bool fits_scope(char letter) { return fits_name(letter) || letter == '.' || letter == '-'; }

std::string in_upper_case(std::string_view text) {
  std::string upper;
  for (const char letter : text) upper += is_lower(letter) ? static_cast<char>(letter - 'a' + 'A') : letter;
  return upper;
}

std::string in_lower_case(std::string_view text) {
  std::string lower;
  for (const char letter : text) lower += is_upper(letter) ? static_cast<char>(letter - 'A' + 'a') : letter;
  return lower;
}

bool is_scope(std::string_view scope) {
  for (size_t segments = 0; segments < kMaxScopeSegments; ++segments) {
    const std::string_view segment = scope.substr(0, scope.find('/'));
    if (segment.empty() || segment.size() > kMaxScopeSegmentBytes) return false;
    if (!std::ranges::all_of(segment, fits_scope)) return false;
    if (segment.size() == scope.size()) return true;
    scope.remove_prefix(segment.size() + 1);
  }
  return false;
}

}  // namespace

std::expected<std::string, std::string> stored_scope(std::string_view scope) {
  if (!scope.empty() && !is_scope(scope)) {
    return std::unexpected(
        "a scope is up to 8 segments joined by '/', each of 1 to 100 letters, digits, '.', '_' and '-'");
  }
  const std::string lower = in_lower_case(scope);
  return lower.starts_with("repo/") ? lower : std::string(scope);
}

std::expected<SecretName, std::string> stored_name(std::string_view scope, std::string_view name) {
  auto stored = stored_scope(scope);
  if (!stored) return std::unexpected(stored.error());
  if (name.empty() || name.size() > kMaxSecretNameBytes || !std::ranges::all_of(name, fits_name) || is_digit(name[0])) {
    return std::unexpected("a secret's name is 1 to 255 letters, digits and underscores, and starts with no digit");
  }
  std::string upper = in_upper_case(name);
  if (upper.starts_with("GITHUB_")) return std::unexpected("a secret's name must not start with GITHUB_");
  return SecretName{*std::move(stored), std::move(upper)};
}

std::string secret_key(std::string_view scope, std::string_view name) {
  return std::string(scope).append(1, '\0').append(name);
}

std::string secret_title(std::string_view scope, std::string_view name) {
  return std::string(name).append(scope.empty() ? "" : " in the scope ").append(scope);
}

}  // namespace troupe::actors

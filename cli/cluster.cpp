#include "cli/cluster.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "cli/file.hpp"
#include "runtime/security/profile.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kMaxProfileBytes = 1 << 20;

std::filesystem::path path_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

std::filesystem::path default_profile_path() {
  const std::filesystem::path configuration = path_in("XDG_CONFIG_HOME");
  return (configuration.is_absolute() ? configuration : "/" / path_in("HOME") / ".config") / "troupe" / "profile";
}

}  // namespace

std::filesystem::path profile_path(const std::string& given) {
  if (!given.empty()) return given;
  const std::filesystem::path named = path_in("TROUPE_PROFILE");
  return named.empty() ? default_profile_path() : named;
}

Result<Client> connect_to_cluster(const std::string& given_profile) {
  const std::filesystem::path path = profile_path(given_profile);
  const auto text = read_file(path, kMaxProfileBytes);
  if (!text) {
    return fail(path == default_profile_path() ? Exit::kUnreachable : Exit::kUsage,
                text.error() +
                    "\nName a cluster's profile with --profile or TROUPE_PROFILE. `troupe node` writes "
                    "one, admin.profile, into its data directory.");
  }
  const auto profile = security::decode(*text);
  if (!profile) return fail(Exit::kUsage, fmt::format("{} is not a profile: {}", path.native(), profile.error()));
  return Client(*profile);
}

}  // namespace troupe::cli

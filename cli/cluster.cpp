#include "cli/cluster.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <thread>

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

// A clash of hashes does no harm, since a client trusts only its own authority.
std::filesystem::path address_file_of(const security::Profile& profile) {
  std::filesystem::path cache = path_in("XDG_CACHE_HOME");
  if (!cache.is_absolute()) cache = path_in("HOME") / ".cache";
  if (!cache.is_absolute()) return {};
  return cache / "troupe" / fmt::format("coordinators-{:016x}", std::hash<std::string>()(profile.authority));
}

bool is_missing(const std::filesystem::path& path) {
  std::error_code error;
  return !exists(path, error) && !error;
}

// A node that is still starting has yet to write its profile.
void await_profile(const std::filesystem::path& path) {
  const auto deadline = std::chrono::steady_clock::now() + Patience().at_first;
  while (is_missing(path) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace

std::filesystem::path profile_path(const std::string& given) {
  if (!given.empty()) return given;
  const std::filesystem::path named = path_in("TROUPE_PROFILE");
  return named.empty() ? default_profile_path() : named;
}

Result<Client> connect_to_cluster(const std::string& given_profile) {
  const std::filesystem::path path = profile_path(given_profile);
  if (path != default_profile_path()) await_profile(path);
  const auto text = read_file(path, kMaxProfileBytes);
  if (!text) {
    return fail(is_missing(path) ? Exit::kUnreachable : Exit::kUsage,
                text.error() +
                    "\nName a cluster's profile with --profile or TROUPE_PROFILE. `troupe node` writes "
                    "one, admin.profile, into its data directory.");
  }
  const auto profile = security::decode(*text);
  if (!profile) return fail(Exit::kUsage, fmt::format("{} is not a profile: {}", path.native(), profile.error()));
  return Client(*profile, {}, address_file_of(*profile));
}

}  // namespace troupe::cli

// profile: an admin's credential.

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands/answer.hpp"
#include "cli/view/text.hpp"
#include "runtime/security/keys.hpp"
#include "storage/file.hpp"

namespace troupe::cli {

// The former key is revoked only once the new one is on disk, and by using that.
Exit rotate_profile(const GlobalOptions& global) {
  const std::string key = security::generate_key();
  v1::AddProfileRequest request;
  request.set_public_key(security::public_key_of(key));
  const auto added = ask_cluster<v1::AddProfileResponse>(global, request);
  if (!added) return report(added.error());

  const std::filesystem::path file = canonical(profile_path(global.profile));
  security::Profile profile = security::decode(storage::read_file(file)).value();
  profile.authority = added->authority();
  profile.credential = {added->certificate(), key};
  for (const std::string& address : added->addresses()) {
    if (std::ranges::count(profile.addresses, address) == 0) profile.addresses.push_back(address);
  }
  storage::replace_file(file, security::encode(profile));

  if (const auto done = ask_cluster<v1::Empty>(global, v1::RevokeOtherProfilesRequest()); !done)
    return report(done.error());
  return print_answer(global, json_object({{"file", file.string()}}),
                      fmt::format("{} has a new key, and is now the only profile.\n", printable(file.string())));
}

}  // namespace troupe::cli

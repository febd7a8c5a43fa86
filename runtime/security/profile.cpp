#include "runtime/security/profile.hpp"

#include <nlohmann/json.hpp>

namespace troupe::security {

std::string encode(const Profile& profile) {
  const nlohmann::json object = {{"addresses", profile.addresses},
                                 {"authority", profile.authority},
                                 {"certificate", profile.credential.certificate},
                                 {"key", profile.credential.key}};
  return object.dump(2) + '\n';
}

// The library's messages quote the text, which holds a key, so none is passed on.
std::expected<Profile, std::string> decode(std::string_view text) {
  Profile profile;
  try {
    const auto object = nlohmann::json::parse(text);
    object.at("addresses").get_to(profile.addresses);
    object.at("authority").get_to(profile.authority);
    object.at("certificate").get_to(profile.credential.certificate);
    object.at("key").get_to(profile.credential.key);
  } catch (const nlohmann::json::exception&) {
    return std::unexpected("it is not a JSON object with addresses, authority, certificate and key");
  }

  if (profile.addresses.empty()) return std::unexpected("it lists no address");
  // Given no authority, gRPC would trust the system's.
  for (const std::string* pem : {&profile.authority, &profile.credential.certificate, &profile.credential.key}) {
    if (!pem->starts_with("-----BEGIN ")) return std::unexpected("its authority, certificate and key must be PEM");
  }
  return profile;
}

}  // namespace troupe::security

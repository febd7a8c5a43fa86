#pragma once

#include <filesystem>
#include <string>

#include "cli/client.hpp"
#include "cli/failure.hpp"

namespace troupe::cli {

// `given` by --profile, else TROUPE_PROFILE, else troupe/profile in the user's configuration directory.
std::filesystem::path profile_path(const std::string& given);

// A client of the cluster which that profile describes. Nothing is sent yet.
Result<Client> connect_to_cluster(const std::string& given_profile);

}  // namespace troupe::cli

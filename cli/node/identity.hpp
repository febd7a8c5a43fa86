#pragma once

#include <filesystem>
#include <string>

#include "runtime/security/authority.hpp"

namespace troupe::cli {

// Who a node is. It is fixed when the node founds its cluster, because stored state refers to it.
struct Identity {
  std::string name;
  security::Credential authority;
};

// Reads the identity in a data directory, or founds a cluster there. Without a `name` a new node takes the host's.
// Throws if the directory belongs to a node of another name.
Identity establish_identity(const std::filesystem::path& data_directory, const std::string& name);

std::string host_name();

}  // namespace troupe::cli

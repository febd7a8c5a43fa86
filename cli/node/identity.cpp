#include "cli/node/identity.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <stdexcept>

#include "storage/file.hpp"

namespace troupe::cli {

Identity establish_identity(const std::filesystem::path& data_directory, const std::string& name) {
  const std::filesystem::path name_file = data_directory / "name";
  const std::filesystem::path certificate_file = data_directory / "authority.crt";
  const std::filesystem::path key_file = data_directory / "authority.key";

  if (std::filesystem::exists(name_file)) {
    Identity stored{storage::read_file(name_file),
                    {storage::read_file(certificate_file), storage::read_file(key_file)}};
    if (name.empty() || name == stored.name) return stored;
    throw std::runtime_error(fmt::format("{} belongs to the node '{}'; leave out --name, or give that one",
                                         data_directory.string(), stored.name));
  }

  Identity founder{name.empty() ? host_name() : name, security::create_authority(security::random_hex(16))};
  storage::replace_file(key_file, founder.authority.key);
  storage::replace_file(certificate_file, founder.authority.certificate);
  // Last, so that a founding that is cut short starts over.
  storage::replace_file(name_file, founder.name);
  return founder;
}

std::string host_name() {
  utsname host{};
  ::uname(&host);
  return host.nodename;
}

}  // namespace troupe::cli

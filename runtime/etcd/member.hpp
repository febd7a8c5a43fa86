#pragma once

#include <chrono>
#include <expected>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "runtime/security/authority.hpp"

namespace troupe::etcd {

// A supervised etcd process. It is started again, with a backoff, whenever it ends, and never outlives this process.
class Member {
 public:
  struct Settings {
    std::string program;              // Looked up on PATH.
    std::filesystem::path directory;  // Its own: data, certificates and a bounded log.
    std::string cluster_token;
    std::string bind_host;       // The only host that it listens on. A name is resolved.
    std::string peer_address;    // HOST:PORT, as the others reach it.
    std::string client_address;  // The same for clients.
    // The peer addresses of all other members, learners too. None founds a cluster. Only a first start reads them.
    std::vector<std::string> others;
    std::chrono::milliseconds election_timeout{250};
    std::string authority;  // PEM. Both ports require a certificate from it.
  };

  // Why `program` cannot serve, with what to install, if so.
  static std::expected<void, std::string> check_program(const std::string& program);
  // Whether a member has stored its state under this directory.
  static bool has_data(const std::filesystem::path& directory);
  // The end of the log under this directory.
  static std::string log_tail(const std::filesystem::path& directory);

  // This and `set_credential` throw std::filesystem::filesystem_error if the directory cannot be written.
  Member(Settings settings, const security::Credential& credential);
  // Stops the process, within a second.
  ~Member();

  // Takes effect for new connections, without a restart.
  void set_credential(const security::Credential& credential);

  // Why the process last ended, unless it has run for a while since.
  std::string problem() const;

 private:
  class Supervisor;
  const std::unique_ptr<Supervisor> supervisor_;
};

}  // namespace troupe::etcd

#pragma once

#include <filesystem>
#include <memory>

#include "actors/node/membership.hpp"
#include "proto/vault.pb.h"
#include "runtime/etcd/client.hpp"
#include "runtime/etcd/member.hpp"

namespace troupe::actors {

// Runs the etcd member that the cluster's records give this coordinator, and keeps its client pointed at the others.
// It issues their certificates itself, so it needs no quorum.
class EtcdTender {
 public:
  struct Parts {
    std::filesystem::path data_directory;
    v1::NodeConfig::Etcd config;
    std::string bind_host;
    std::string advertised_host;
    uint16_t api_port = 0;
    Membership& membership;
    etcd::Client& client;
  };

  explicit EtcdTender(Parts parts) : parts_(std::move(parts)) {}

  static bool is_external(const v1::NodeConfig::Etcd& config) { return !config.endpoints().empty(); }

  // Fills in the report's part about etcd. `keys` is null while the keyring cannot be opened. One thread only.
  void tend(const v1::Keyring& keyring, const v1::Keys* keys, v1::CoordinatorReport& report);
  void stop() { member_.reset(); }

  bool runs_member() const { return member_ != nullptr; }

 private:
  std::filesystem::path directory() const { return parts_.data_directory / "etcd"; }
  void reach_external();
  v1::Addresses own_addresses();
  void renew_credential(const v1::Keys& keys);
  void reach_members(const v1::ClusterView& view, const std::string& authority, const std::string& own_client);
  void run_member(const v1::ClusterView& view, const v1::Member& self, const std::string& authority,
                  v1::CoordinatorReport& report);
  bool has_lost_data(const v1::Member& self, const std::string& seat);

  const Parts parts_;
  security::Credential credential_;
  std::optional<security::CertificateFacts> certificate_;
  std::string signer_;
  std::unique_ptr<etcd::Member> member_;
  std::string started_as_;
  std::vector<std::string> started_with_;
  std::chrono::steady_clock::time_point next_reclaim_;
};

}  // namespace troupe::actors

#pragma once

#include "actors/api/api.hpp"
#include "actors/api/server.hpp"
#include "actors/blobs/sweeper.hpp"
#include "actors/cluster/etcd_tender.hpp"
#include "cli/node/node.hpp"
#include "cli/node/noticing_store.hpp"
#include "cli/node/terms.hpp"

namespace troupe::cli {

// Where a coordinator listens, and the host by which others reach it.
struct Endpoint {
  std::string host;
  uint16_t port = 0;
  std::string advertised_host;
};

// The coordinator of a node: its store and replica, its etcd member, its API and its lines to the nodes.
class Coordinator {
 public:
  struct Parts {
    std::filesystem::path directory;
    std::unique_ptr<storage::DiskStore> store;
    actors::Membership& membership;
    actors::Blobs& blobs;
    entity::ActorSystem& actors;
    entity::KernelLimits limits;
    std::string suspect;  // See CrashWitness.
    v1::NodeConfig::Etcd etcd;
    std::optional<Endpoint> endpoint;  // None for the node of `troupe run`.
    std::function<std::filesystem::path(uint64_t offer)> spool_path;
    std::function<void()> report_changed;
    std::function<void(const std::string& error)> failed;
  };

  explicit Coordinator(Parts parts);
  ~Coordinator();

  // Throws if it cannot listen.
  void start();

  // The stages of stopping, in order. Each is safe to repeat.
  void stop_intake();
  void hand_over();
  void close();

  // It follows or leads, has its seat, and the cluster knows its address.
  bool is_ready() const;
  v1::CoordinatorReport report() const;
  std::string etcd_log() const;
  // Nothing unless that key is on record.
  std::optional<std::string> certify_admin(const std::string& public_key) const;

  const actors::Server& server() const { return *server_; }
  actors::Switchboard& switchboard() { return switchboard_; }
  actors::Front& front() { return front_; }

 private:
  Terms::Parts terms_parts();
  void add_calls();
  void notice(const storage::Writes& writes);
  entity::Duration keep_up();
  // Returns the authorities of its clients.
  std::string refresh_credential();

  Parts parts_;
  const std::string name_;
  NoticingStore store_;
  etcd::Client etcd_;
  journal::Replica replica_;
  actors::Leadership leadership_;
  actors::Desk desk_;
  actors::Front front_;
  actors::Gate gate_;
  actors::Switchboard switchboard_;
  Terms terms_;
  actors::Steward steward_;
  actors::Backups backups_;
  actors::Sweeper sweeper_;
  const actors::Api api_;
  std::optional<actors::EtcdTender> tender_;
  std::optional<actors::Server> server_;

  // Only `upkeep_`'s.
  v1::Keyring keyring_;
  std::optional<v1::Keys> keys_;
  std::string certified_;
  std::string signer_;
  std::string presented_;
  std::string last_reported_;

  mutable std::mutex mutex_;
  v1::CoordinatorReport report_;  // What only `upkeep_` knows.
  entity::Routine upkeep_;
};

}  // namespace troupe::cli

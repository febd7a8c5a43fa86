#pragma once

#include "cli/node/coordinator.hpp"
#include "cli/node/worker.hpp"

namespace troupe::cli {

// A node: a worker and, if it has that role, a coordinator. Each has its own kernel and journal, and they speak only
// through their link, as they would between machines.
class Assembly {
 public:
  struct Settings {
    std::filesystem::path directory;  // Claimed already.
    storage::Lifetime lifetime;
    keeper::Isolation isolation;
    actors::Environment environment;
    std::optional<actors::Variables> secrets;
    std::string suspect;  // See CrashWitness.

    std::unique_ptr<storage::DiskStore> cluster_store;  // Null for a worker.
    v1::NodeConfig::Etcd etcd;
    std::optional<Endpoint> endpoint;

    std::function<void(const std::string& address)> doubt;
    // A store has failed, and the node cannot go on.
    std::function<void(const std::string& error)> failed;
  };

  // Both throw if the node cannot run.
  Assembly(actors::Membership& membership, Settings settings);
  void start(v1::Capacity capacity);
  ~Assembly() { stop(); }

  // Commits what was done and answers every waiting request. `finished` is told the name of each stage.
  void stop(const std::function<void(std::string_view)>& finished = [](std::string_view) {});

  Worker& worker() { return worker_; }
  Coordinator* coordinator() { return coordinator_ ? &*coordinator_ : nullptr; }

 private:
  Worker::Parts worker_parts(actors::Membership& membership, const Settings& settings);

  actors::Blobs blobs_;
  entity::ActorSystem actors_;
  std::optional<Coordinator> coordinator_;
  Worker worker_;
  std::optional<actors::Sweeper> cache_sweeper_;  // A coordinator has its own.
};

}  // namespace troupe::cli

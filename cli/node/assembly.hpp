#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "actors/api/admin.hpp"
#include "actors/attempt/attempt_effects.hpp"
#include "actors/kinds.hpp"
#include "runtime/entity/live_kernel.hpp"
#include "storage/rocks_store.hpp"

namespace troupe::cli {

// A coordinator and a worker in one process. Each has its own kernel and journal, and they speak only through
// their link, as they would between machines.
class Assembly {
 public:
  struct Settings {
    std::filesystem::path directory;  // Claimed already.
    storage::Lifetime lifetime;
    keeper::Isolation isolation;
    actors::CoordinatorSettings coordinator;
    actors::WorkerFacts worker;
    v1::Capacity capacity;
    std::string suspect;  // See CrashWitness.
    // A commit has failed, and the node cannot go on.
    std::function<void(const std::string& error)> failed;
  };

  // Starts both kernels. Throws if the directory cannot be used.
  explicit Assembly(Settings settings);
  ~Assembly();

  // Commits what was done and answers every waiting request. Jobs go on, unless the store is temporary.
  void stop();

  actors::Admin& admin() { return admin_; }

 private:
  // One role's store and journal.
  struct Durability {
    Durability(const std::filesystem::path& directory, storage::Lifetime lifetime);

    std::unique_ptr<storage::Store> store;
    journal::LocalJournal journal;
  };

  entity::LiveKernel::Parts coordinator_parts();
  entity::LiveKernel::Parts worker_parts();
  std::string keeper_refusal();

  Settings settings_;
  const entity::Address peer_;
  storage::BlobStore blobs_;
  keeper::Client keeper_;
  actors::AttemptEffects attempt_effects_;
  Durability cluster_journal_;
  Durability worker_journal_;
  entity::ActorSystem actors_;
  entity::LiveKernel coordinator_;
  entity::LiveKernel worker_;
  actors::Admin admin_;
};

// Keeps this thread, and those that it starts, from taking a busy processor the moment they wake. They then find more
// work waiting, and commits carry more. With a processor idle, nothing changes.
void gather_wakeups();

// One slot for each processor.
uint32_t default_slots();

}  // namespace troupe::cli

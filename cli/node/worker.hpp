#pragma once

#include "actors/attempt/attempt_effects.hpp"
#include "actors/link/uplink.hpp"
#include "proto/link.pb.h"
#include "runtime/entity/live_kernel.hpp"
#include "storage/rocks_store.hpp"

namespace troupe::cli {

// The part of a node that runs jobs: its own store and kernel, its keeper, and its link to the coordinators.
class Worker {
 public:
  struct Parts {
    std::filesystem::path directory;
    storage::Lifetime lifetime;
    keeper::Isolation isolation;
    actors::WorkerFacts facts;
    std::optional<actors::Variables> secrets;  // With these, the vault is not asked.
    actors::Membership& membership;
    actors::Blobs& blobs;
    entity::ActorSystem& actors;
    entity::KernelLimits limits;
    std::string suspect;  // See CrashWitness.
    // These three are of the coordinator in this process, if there is one.
    std::function<std::shared_ptr<actors::Line>(actors::Line::Listener)> open_own_line;
    std::function<entity::Reply(entity::Body)> ask_own_coordinator;
    std::function<v1::CoordinatorReport()> report;
    std::function<void(const std::string& address)> doubt;
    std::function<void(const std::string& error)> failed;
  };

  // Throws if the directory cannot be used.
  explicit Worker(Parts parts);
  ~Worker();

  // What coordinators may ask of this node. It is filled before `start`.
  actors::Desk& desk() { return desk_; }

  void start(v1::Capacity capacity);
  void set_capacity(v1::Capacity capacity);
  // Its link has been through the handshake with a leader.
  bool is_linked() const;
  // It grows with each message, timer and effect.
  uint64_t progress() const;
  void send_heartbeat() { uplink_.poke(); }
  v1::Heartbeat heartbeat();
  std::filesystem::path spool_path(uint64_t offer) const;

  // The stages of stopping, in order. Each is safe to repeat. Jobs go on, unless the store is temporary.
  void leave() { uplink_.stop(); }
  void drain();

 private:
  entity::LiveKernel::Parts kernel_parts();
  void remove_unknown_sandboxes();
  std::string keeper_refusal();
  v1::Session session() const;

  const Parts parts_;
  keeper::Client keeper_;
  actors::Supplies supplies_;
  actors::LogShipper shipper_;
  actors::AttemptEffects attempt_effects_;
  const std::unique_ptr<storage::DiskStore> store_;
  journal::LocalJournal journal_;
  const uint64_t round_at_start_;
  entity::LiveKernel live_;
  actors::Desk desk_;
  actors::Uplink uplink_;

  std::mutex mutex_;
  v1::Capacity capacity_;
};

std::unique_ptr<storage::DiskStore> open_store_or_throw(const std::filesystem::path& directory,
                                                        storage::Lifetime lifetime);

}  // namespace troupe::cli

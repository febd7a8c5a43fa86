#include "cli/node/assembly.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <algorithm>
#include <stdexcept>
#include <thread>

#include "actors/addresses.hpp"
#include "actors/run/plan.hpp"
#include "actors/wording.hpp"
#include "proto/link.pb.h"

namespace troupe::cli {
namespace {

keeper::Settings keeper_settings(const Assembly::Settings& node) {
  return {.program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "troupe-keeper",
          .directory = node.directory / "keeper",
          .hidden = node.directory,
          .isolation = node.isolation,
          .ends_with_node = node.lifetime == storage::Lifetime::temporary};
}

entity::KernelLimits kernel_limits(const Assembly::Settings& node) {
  return {.drops_dead_letters = node.lifetime == storage::Lifetime::temporary};
}

std::unique_ptr<storage::Store> open_or_throw(const std::filesystem::path& directory, storage::Lifetime lifetime) {
  auto store = storage::open_store(directory, lifetime);
  if (!store) throw std::runtime_error(store.error());
  return *std::move(store);
}

// A turn takes microseconds, so handing one to another core costs more than it saves until there are cores to spare.
unsigned actor_threads() { return std::clamp(std::thread::hardware_concurrency() / 4, 1U, 4U); }

// Each running step holds a connection to the keeper.
void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

// A keeper holds the lock in its directory until it has killed its jobs and removed their files.
void await_keeper_exit(const std::filesystem::path& directory) try {
  storage::File(directory / "lock", O_RDONLY).lock();
} catch (const std::filesystem::filesystem_error&) {
  return;  // No keeper was started.
}

}  // namespace

void gather_wakeups() {
  const sched_param no_priority{};
  if (::sched_getscheduler(0) == SCHED_OTHER) ::sched_setscheduler(0, SCHED_BATCH, &no_priority);
}

uint32_t default_slots() { return std::max(std::thread::hardware_concurrency(), 1U); }

Assembly::Durability::Durability(const std::filesystem::path& directory, storage::Lifetime lifetime)
    : store(open_or_throw(directory, lifetime)), journal(*store) {}

Assembly::Assembly(Settings settings)
    : settings_(std::move(settings)),
      peer_(actors::peer_address(settings_.worker.name)),
      blobs_(settings_.directory / "blobs"),
      keeper_(keeper_settings(settings_)),
      attempt_effects_(settings_.worker, keeper_, blobs_),
      cluster_journal_(settings_.directory / "cluster", settings_.lifetime),
      worker_journal_(settings_.directory / "worker", settings_.lifetime),
      actors_(actor_threads()),
      coordinator_(coordinator_parts()),
      worker_(worker_parts()),
      admin_({coordinator_.kernel(), worker_.kernel(), blobs_,
              [this](uint64_t offer) { return keeper_.log_path(actors::sandbox_name(offer)); }}) {
  allow_many_descriptors();
  if (settings_.lifetime == storage::Lifetime::durable) storage::sync_directory(settings_.directory);
  settings_.capacity.set_refusal(keeper_refusal());

  try {
    coordinator_.start(settings_.suspect);
    worker_.start(settings_.suspect);
  } catch (...) {
    stop();  // Each kernel posts to the other, so both stop before either is destroyed.
    throw;
  }
  coordinator_.kernel().post(peer_, entity::make_body(v1::LinkConnected()));
  worker_.kernel().post(actors::link_address(), entity::make_body(v1::LinkConnected()));
  worker_.kernel().post(actors::scaler_address(), entity::make_body(settings_.capacity));
}

Assembly::~Assembly() {
  stop();
  if (settings_.lifetime == storage::Lifetime::temporary) await_keeper_exit(keeper_settings(settings_).directory);
}

void Assembly::stop() {
  coordinator_.stop();
  worker_.stop();
  // Only now, so that no entity hears of the calls that this breaks off.
  keeper_.close();
}

entity::LiveKernel::Parts Assembly::coordinator_parts() {
  entity::Effects effects;
  actors::add_run_effects(effects, blobs_);
  return {cluster_journal_.journal,
          actors_,
          actors::coordinator_kinds(settings_.coordinator),
          std::move(effects),
          [this](entity::Body frame) { worker_.kernel().post(actors::link_address(), std::move(frame)); },
          settings_.failed,
          kernel_limits(settings_)};
}

entity::LiveKernel::Parts Assembly::worker_parts() {
  entity::Effects effects;
  actors::add_agent_effects(effects, keeper_);
  attempt_effects_.add_to(effects);
  return {worker_journal_.journal,
          actors_,
          actors::worker_kinds(),
          std::move(effects),
          [this](entity::Body frame) { coordinator_.kernel().post(peer_, std::move(frame)); },
          settings_.failed,
          kernel_limits(settings_)};
}

std::string Assembly::keeper_refusal() {
  if (settings_.capacity.slots() == 0) return "";
  v1::KeeperRequest hello;
  hello.mutable_hello();
  const auto reply = keeper_.call(hello);
  std::string refusal = actors::reason_text(reply ? reply->facts().refusal() : reply.error());
  if (reply && reply->facts().protocol_version() != keeper::kProtocolVersion) {
    throw std::runtime_error("the keeper here is of another version; start this node once its jobs have ended");
  }
  if (!refusal.empty()) spdlog::warn("this node refuses process jobs: {}", refusal);
  return refusal;
}

}  // namespace troupe::cli

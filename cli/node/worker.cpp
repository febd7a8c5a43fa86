#include "cli/node/worker.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "actors/addresses.hpp"
#include "actors/api/api.hpp"
#include "actors/kinds.hpp"
#include "actors/wording.hpp"
#include "cli/node/host.hpp"
#include "runtime/security/keys.hpp"

namespace troupe::cli {
namespace {

using entity::make_body;

constexpr size_t kDeadLettersReported = 20;

keeper::Settings keeper_settings(const Worker::Parts& node) {
  return {.program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "troupe-keeper",
          .directory = node.directory / "keeper",
          .hidden = node.directory,
          .isolation = node.isolation,
          .ends_with_node = node.lifetime == storage::Lifetime::temporary};
}

// A keeper holds the lock in its directory until it has killed its jobs and removed their files.
void await_keeper_exit(const std::filesystem::path& directory) try {
  storage::File(directory / "lock", O_RDONLY).lock();
} catch (const std::filesystem::filesystem_error&) {
  return;  // No keeper was started.
}

}  // namespace

std::unique_ptr<storage::DiskStore> open_store_or_throw(const std::filesystem::path& directory,
                                                        storage::Lifetime lifetime) {
  auto store = storage::open_store(directory, lifetime);
  if (!store) throw std::runtime_error(store.error());
  return *std::move(store);
}

Worker::Worker(Parts parts)
    : parts_(std::move(parts)),
      keeper_(keeper_settings(parts_)),
      supplies_({parts_.blobs, parts_.membership, parts_.ask_own_coordinator, parts_.secrets}),
      shipper_(parts_.membership),
      attempt_effects_(parts_.facts, keeper_, parts_.blobs.store(), supplies_, shipper_),
      store_(open_store_or_throw(parts_.directory / "worker", parts_.lifetime)),
      journal_(*store_),
      round_at_start_(session().round()),
      live_(kernel_parts()),
      uplink_({parts_.membership, desk_,
               [this](entity::Body frame) { live_.kernel().post(actors::link_address(), std::move(frame)); },
               [this] { return heartbeat(); }, parts_.open_own_line, parts_.doubt}) {
  actors::add_worker_actor_calls(desk_, live_.kernel(), parts_.facts.name);
  parts_.membership.on_change([this] {
    uplink_.poke();
    shipper_.review();
  });
}

Worker::~Worker() {
  leave();
  drain();
  if (parts_.lifetime == storage::Lifetime::temporary) await_keeper_exit(keeper_settings(parts_).directory);
}

entity::LiveKernel::Parts Worker::kernel_parts() {
  entity::Effects effects;
  actors::add_agent_effects(effects, keeper_);
  attempt_effects_.add_to(effects);
  return {journal_,
          parts_.actors,
          actors::worker_kinds(),
          std::move(effects),
          [this](entity::Body frame) { uplink_.transmit(std::move(frame)); },
          parts_.failed,
          parts_.limits};
}

void Worker::start(v1::Capacity capacity) {
  if (capacity.slots() > 0) capacity.set_refusal(keeper_refusal());
  remove_unknown_sandboxes();
  live_.start(parts_.suspect);
  v1::StartLink link;
  link.set_store(security::random_hex(16));
  live_.kernel().post(actors::link_address(), make_body(std::move(link)));
  live_.kernel().post(actors::scaler_address(), make_body(capacity));
  capacity_ = std::move(capacity);
  uplink_.start();
}

// A crash took their agents back before the commit, or the store was wiped or rolled back.
void Worker::remove_unknown_sandboxes() {
  std::error_code absent;
  for (const auto& entry :
       std::filesystem::directory_iterator(keeper_settings(parts_).directory / "sandboxes", absent)) {
    v1::KeeperRequest request;
    request.set_sandbox(entry.path().filename());
    request.mutable_remove();
    if (store_->get(entity::keys::entity({"agent", request.sandbox()}))) continue;
    spdlog::info("removing the sandbox {}, which this node's store does not know", request.sandbox());
    std::ignore = keeper_.call(request);
  }
}

void Worker::set_capacity(v1::Capacity capacity) {
  if (capacity.slots() > 0) capacity.set_refusal(keeper_refusal());
  const std::scoped_lock lock(mutex_);
  live_.kernel().post(actors::scaler_address(), make_body(capacity));
  capacity_ = std::move(capacity);
  uplink_.poke();
}

void Worker::drain() {
  live_.stop();
  // Only now, so that no entity hears of the calls that this breaks off.
  supplies_.close();
  keeper_.close();
  parts_.membership.close();
  desk_.drain();
}

v1::Session Worker::session() const {
  return entity::stored_state<v1::LinkState>(*store_, actors::link_address()).value_or(v1::LinkState()).session();
}

uint64_t Worker::progress() const {
  return entity::parse_stored<v1::KernelRecord>(store_->get(entity::keys::kKernel).value_or("")).last_number();
}

bool Worker::is_linked() const {
  const v1::Session now = session();
  return now.open() && now.round() > round_at_start_;
}

std::filesystem::path Worker::spool_path(uint64_t offer) const { return keeper_.log_path(actors::sandbox_name(offer)); }

v1::Heartbeat Worker::heartbeat() {
  const auto view = parts_.membership.view();
  v1::Heartbeat beat;
  beat.set_protocol(actors::kProtocol);
  beat.set_version(std::string(kVersion));
  beat.set_incarnation(view->incarnation());
  beat.set_view_version(view->version());
  *beat.mutable_host() = host_facts(parts_.directory);
  if (const auto scaler = entity::stored_state<v1::ScalerState>(*store_, actors::scaler_address())) {
    beat.set_agents(scaler->agents_size());
  }
  if (const auto certificate = parts_.membership.certificate()) {
    beat.set_certificate_expires_unix_ms(std::chrono::milliseconds(certificate->expires.time_since_epoch()).count());
  }
  std::vector<v1::DeadLetter> letters = actors::dead_letters_of(live_.kernel(), parts_.facts.name);
  letters.resize(std::min(letters.size(), kDeadLettersReported));
  beat.mutable_dead_letters()->Add(letters.begin(), letters.end());
  if (parts_.report) *beat.mutable_coordinator() = parts_.report();

  const std::scoped_lock lock(mutex_);
  *beat.mutable_capacity() = capacity_;
  return beat;
}

std::string Worker::keeper_refusal() {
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

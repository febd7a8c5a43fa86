#include "runtime/entity/actor_system.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/send.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <mutex>
#include <vector>

namespace troupe::entity {

struct CellDelivery {
  std::shared_ptr<Cell> cell;
  Delivery delivery;
};

}  // namespace troupe::entity

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::entity::CellDelivery)

namespace troupe::entity {
namespace {

// How many deliveries one actor takes before others get their turn.
constexpr int kDeliveriesPerSlice = 32;
constexpr size_t kMaxSpareActors = 64;

using CellHandle = caf::typed_actor<caf::reacts_to<CellDelivery>>;

CellHandle::behavior_type cell_actor(CellHandle::pointer self) {
  // A cell catches what its handler throws. Anything else means that the store cannot be read.
  self->set_exception_handler([](caf::scheduled_actor*, std::exception_ptr&) -> caf::error { std::terminate(); });
  return {[](const CellDelivery& letter) { letter.cell->take(letter.delivery); }};
}

// CAF leaves a reference to its logger in the thread that spawns, and waits for every such reference when it ends.
CellHandle spawn_from_any_thread(caf::actor_system& system) {
  const bool had_logger = caf::logger::current_logger() != nullptr;
  CellHandle actor = system.spawn<caf::lazy_init>(cell_actor);
  if (!had_logger) caf::logger::set_current_actor_system(nullptr);
  return actor;
}

// Ending an actor wakes CAF's clock thread, so one whose entity has left memory serves the next.
class SpareActors {
 public:
  CellHandle take(caf::actor_system& system) {
    const std::scoped_lock lock(mutex_);
    if (spares_.empty()) return spawn_from_any_thread(system);
    CellHandle actor = std::move(spares_.back());
    spares_.pop_back();
    return actor;
  }

  void give_back(CellHandle actor) {
    const std::scoped_lock lock(mutex_);
    if (spares_.size() < kMaxSpareActors) spares_.push_back(std::move(actor));
  }

 private:
  std::mutex mutex_;
  std::vector<CellHandle> spares_;
};

class CafShell final : public Shell {
 public:
  CafShell(std::shared_ptr<Cell> cell, caf::actor_system& system, SpareActors& spares)
      : cell_(std::move(cell)), spares_(spares), actor_(spares.take(system)) {}
  ~CafShell() override { spares_.give_back(std::move(actor_)); }

  void deliver(Delivery delivery) override { caf::anon_send(actor_, CellDelivery{cell_, std::move(delivery)}); }

 private:
  std::shared_ptr<Cell> cell_;
  SpareActors& spares_;
  CellHandle actor_;
};

caf::actor_system_config& configured(caf::actor_system_config& config, unsigned threads) {
  // Work stealing polls, which costs an idle node a sixth of a core.
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", threads);
  config.set("scheduler.max-throughput", kDeliveriesPerSlice);
  config.set("logger.verbosity", caf::atom("quiet"));
  return config;
}

}  // namespace

struct ActorSystem::Caf {
  explicit Caf(unsigned threads) : system(configured(config, threads)) {}

  caf::actor_system_config config;
  caf::actor_system system;
  SpareActors spares;
};

ActorSystem::ActorSystem(unsigned threads) : caf_(std::make_unique<Caf>(threads)) {}

ActorSystem::~ActorSystem() = default;

std::unique_ptr<Shell> ActorSystem::spawn(std::shared_ptr<Cell> cell) {
  return std::make_unique<CafShell>(std::move(cell), caf_->system, caf_->spares);
}

}  // namespace troupe::entity

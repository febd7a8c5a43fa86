#include "runtime/entity/actor_system.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/scoped_actor.hpp>
#include <caf/send.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::entity::Delivery)

namespace troupe::entity {
namespace {

// How many deliveries one actor takes before others get their turn.
constexpr int kDeliveriesPerSlice = 32;

using CellHandle = caf::typed_actor<caf::reacts_to<Delivery>>;

class CellActor final : public CellHandle::base {
 public:
  CellActor(caf::actor_config& config, std::shared_ptr<Cell> cell) : CellHandle::base(config), cell_(std::move(cell)) {
    // A cell catches what its handler throws. Anything else means that the store cannot be read.
    set_exception_handler([](caf::scheduled_actor*, std::exception_ptr&) -> caf::error { std::terminate(); });
  }

  behavior_type make_behavior() override {
    return {[this](const Delivery& delivery) { cell_->take(delivery); }};
  }

 private:
  std::shared_ptr<Cell> cell_;
};

class CafShell final : public Shell {
 public:
  explicit CafShell(CellHandle actor) : actor_(std::move(actor)) {}

  void deliver(Delivery delivery) override { caf::anon_send(actor_, std::move(delivery)); }

 private:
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
};

ActorSystem::ActorSystem(unsigned threads) : caf_(std::make_unique<Caf>(threads)) {}

ActorSystem::~ActorSystem() = default;

std::unique_ptr<Shell> ActorSystem::spawn(std::shared_ptr<Cell> cell) {
  return std::make_unique<CafShell>(caf_->system.spawn<CellActor, caf::lazy_init>(std::move(cell)));
}

}  // namespace troupe::entity

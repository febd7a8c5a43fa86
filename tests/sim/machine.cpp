#include "tests/sim/machine.hpp"

#include <algorithm>

namespace troupe::sim {

class Machine::SimulatedShell final : public entity::Shell {
 public:
  SimulatedShell(Machine& machine, std::shared_ptr<entity::Cell> cell)
      : machine_(machine), mailbox_(std::make_shared<Mailbox>(std::move(cell))) {}

  void deliver(entity::Delivery delivery) override {
    if (mailbox_->deliveries.empty()) machine_.ready_.push_back(mailbox_);
    mailbox_->deliveries.push_back(std::move(delivery));
  }

 private:
  Machine& machine_;
  std::shared_ptr<Mailbox> mailbox_;
};

Machine::Machine(World& world, std::function<std::vector<entity::Kind>()> kinds, entity::KernelLimits limits)
    : world_(world), kinds_(std::move(kinds)), limits_(limits) {
  restart();
}

void Machine::restart(std::string suspect) {
  ready_.clear();
  kernel_.reset();
  effects.clear();
  frames.clear();
  kernel_ = std::make_unique<entity::Kernel>(journal, static_cast<Stage&>(*this), kinds_(), world_.random(), limits_);
  kernel_->recover(std::move(suspect));
  next_due_ = world_.now;
}

bool Machine::take_turn() {
  if (ready_.empty()) return false;
  std::swap(ready_[world_.pick(ready_.size())], ready_.back());
  const std::shared_ptr<Mailbox> mailbox = ready_.back();
  const entity::Delivery delivery = std::move(mailbox->deliveries.front());
  mailbox->deliveries.pop_front();
  if (mailbox->deliveries.empty()) ready_.pop_back();
  mailbox->cell->take(delivery);
  return true;
}

// Like the real driver, it calls the kernel only when the kernel said so, so a missing wake-up shows as a hang.
bool Machine::advance() {
  if (world_.now < next_due_) return true;
  const auto quiet = kernel_->advance();
  next_due_ = quiet ? world_.now + *quiet : entity::Duration::max();
  return quiet.has_value();
}

void Machine::settle() {
  while (has_mail() || next_due_ <= world_.now) {
    take_turn();
    advance();
  }
}

void Machine::run_for(entity::Duration duration) {
  const entity::Duration end = world_.now + duration;
  for (settle(); world_.now < end; settle()) world_.now = std::min(next_due_, end);
}

Machine::Pending Machine::ask(entity::Kernel::Request request) {
  auto pending = std::make_shared<std::optional<entity::Reply>>();
  kernel_->ask(std::move(request), [pending](entity::Reply reply) { *pending = std::move(reply); });
  return pending;
}

entity::WallTime Machine::wall() const {
  using namespace std::chrono;
  return sys_days(2030y / January / 1) + duration_cast<milliseconds>(world_.now);
}

std::unique_ptr<entity::Shell> Machine::activate(std::shared_ptr<entity::Cell> cell) {
  return std::make_unique<SimulatedShell>(*this, std::move(cell));
}

}  // namespace troupe::sim

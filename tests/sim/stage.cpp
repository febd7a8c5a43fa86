#include "tests/sim/stage.hpp"

namespace troupe::sim {

class Stage::SimulatedShell final : public entity::Shell {
 public:
  SimulatedShell(sim::Stage& stage, std::shared_ptr<entity::Cell> cell)
      : stage_(stage), mailbox_(std::make_shared<Mailbox>(std::move(cell))) {}

  void deliver(entity::Delivery delivery) override {
    if (mailbox_->deliveries.empty()) stage_.ready_.push_back(mailbox_);
    mailbox_->deliveries.push_back(std::move(delivery));
  }

 private:
  sim::Stage& stage_;
  std::shared_ptr<Mailbox> mailbox_;
};

void Stage::open(journal::Journal& journal, std::string suspect) {
  close();
  kernel_ =
      std::make_unique<entity::Kernel>(journal, static_cast<entity::Stage&>(*this), kinds_(), world_.random(), limits_);
  kernel_->recover(std::move(suspect));
  advance_due_ = world_.now;
}

void Stage::close() {
  ready_.clear();
  kernel_.reset();
  effects.clear();
  frames.clear();
  advance_due_ = Duration::max();
}

bool Stage::take_turn() {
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
bool Stage::advance() {
  if (world_.now < advance_due_) return true;
  const auto quiet = kernel_->advance();
  advance_due_ = quiet ? world_.now + *quiet : Duration::max();
  return quiet.has_value();
}

bool Stage::work() {
  const bool turn_first = world_.now < advance_due_ || world_.chance(0.5);
  return (turn_first && take_turn()) || advance();
}

entity::WallTime Stage::wall() const {
  using namespace std::chrono;
  return sys_days(2030y / January / 1) + duration_cast<milliseconds>(world_.now);
}

std::unique_ptr<entity::Shell> Stage::activate(std::shared_ptr<entity::Cell> cell) {
  return std::make_unique<SimulatedShell>(*this, std::move(cell));
}

}  // namespace troupe::sim

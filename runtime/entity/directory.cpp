#include "runtime/entity/directory.hpp"

namespace troupe::entity {
namespace {

constexpr size_t kMaxIdleEntities = 512;
constexpr Duration kIdleLife = std::chrono::seconds(10);

}  // namespace

void Directory::deliver(Delivery delivery) {
  const auto [place, absent] = residents_.try_emplace(delivery.to.text());
  Resident& resident = place->second;
  if (absent) {
    resident.shell = activate_(delivery.to);
  } else if (resident.in_flight == 0) {
    idle_.erase(resident.idle);
  }
  ++resident.in_flight;
  ++in_flight_;
  resident.shell->deliver(std::move(delivery));
}

void Directory::finish_delivery(const Address& address, bool exists, Instant now) {
  --in_flight_;
  const auto place = residents_.find(address.text());
  if (--place->second.in_flight > 0) return;
  if (!exists) {
    residents_.erase(place);
    return;
  }
  place->second.idle = idle_.insert(idle_.end(), {&place->first, now});
  if (idle_.size() > kMaxIdleEntities) evict_oldest();
}

void Directory::evict_idle(Instant now) {
  while (!idle_.empty() && idle_.front().since + kIdleLife <= now) evict_oldest();
}

std::optional<Instant> Directory::next_eviction() const {
  if (idle_.empty()) return std::nullopt;
  // The slack lets one wake-up evict many.
  return idle_.front().since + 2 * kIdleLife;
}

void Directory::clear() {
  idle_.clear();
  residents_.clear();
  in_flight_ = 0;
}

void Directory::evict_oldest() {
  residents_.erase(residents_.find(*idle_.front().address));
  idle_.pop_front();
}

}  // namespace troupe::entity

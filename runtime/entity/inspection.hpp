#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/entity/kernel.hpp"

namespace troupe::entity {

// An entity as it was last committed.
struct Portrait {
  std::string state_json;  // Without the fields marked `(secret)`.
  std::vector<v1::TimerRecord> timers;
  std::vector<v1::EffectRecord> effects;
};

std::optional<Portrait> portray(const Kernel& kernel, const Address& address);

// Up to `limit` addresses that start with `prefix` and sort after `after`.
std::vector<Address> list_entities(const storage::Reader& store, const std::string& prefix, const std::string& after,
                                   size_t limit);

}  // namespace troupe::entity

#include "runtime/entity/amendment.hpp"

namespace troupe::entity {

Amendment::Amendment(storage::Store& store)
    : store_(store), position_(parse_stored<v1::KernelRecord>(store.get(keys::kKernel).value_or(""))) {}

void Amendment::set_state(const Address& address, const Message& state) {
  auto record = parse_stored<v1::EntityRecord>(store_.get(keys::entity(address)).value_or(""));
  state.SerializeToString(record.mutable_state());
  writes_[keys::entity(address)] = record.SerializeAsString();
}

void Amendment::send(const Address& to, const Message& message) {
  v1::MessageRecord record;
  record.set_from("operator/offline");
  record.set_to(to.text());
  *record.mutable_body() = pack(message);
  position_.set_last_number(position_.last_number() + 1);
  writes_[keys::message(position_.last_number())] = record.SerializeAsString();
}

std::expected<void, std::string> Amendment::apply() {
  writes_[keys::kKernel] = position_.SerializeAsString();
  return store_.apply(writes_);
}

}  // namespace troupe::entity

#include "runtime/entity/inspection.hpp"

#include <google/protobuf/util/json_util.h>

#include <algorithm>

namespace troupe::entity {
namespace {

constexpr size_t kMostShown = 1000;

void clear_secrets(Message& message) {
  const auto& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->options().GetExtension(v1::secret)) {
      reflection.ClearField(&message, field);
    } else if (field->message_type() != nullptr && field->is_repeated()) {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        clear_secrets(*reflection.MutableRepeatedMessage(&message, field, i));
      }
    } else if (field->message_type() != nullptr) {
      clear_secrets(*reflection.MutableMessage(&message, field));
    }
  }
}

template <class R>
std::vector<R> owned_records(const storage::Reader& store, const std::string& space, const Address& owner) {
  std::vector<R> records;
  for (const storage::Entry& entry : store.scan(storage::Range::starting_with(keys::owned(space, owner)), kMostShown)) {
    records.push_back(parse_stored<R>(entry.value));
  }
  return records;
}

}  // namespace

std::optional<Portrait> portray(const Kernel& kernel, const Address& address) {
  const storage::Reader& store = kernel.committed();
  const Kind* kind = kernel.kind(address.kind());
  const std::optional<std::string> stored = store.get(keys::entity(address));
  if (kind == nullptr || !stored) return std::nullopt;

  const std::unique_ptr<AnyEntity> entity = kind->make();
  parse_stored(parse_stored<v1::EntityRecord>(*stored).state(), entity->state());
  clear_secrets(entity->state());

  Portrait portrait{{},
                    owned_records<v1::TimerRecord>(store, keys::kTimers, address),
                    owned_records<v1::EffectRecord>(store, keys::kEffects, address)};
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  const auto printed = google::protobuf::util::MessageToJsonString(entity->state(), &portrait.state_json, options);
  if (!printed.ok()) throw std::runtime_error("cannot show " + address.text() + ": " + printed.ToString());
  return portrait;
}

std::vector<Address> list_entities(const storage::Reader& store, const std::string& prefix, const std::string& after,
                                   size_t limit) {
  auto range = storage::Range::starting_with(keys::kEntities + prefix);
  range.from = std::clamp(keys::kEntities + after + '\0', range.from, range.to);
  std::vector<Address> addresses;
  for (const storage::Entry& entry : store.scan(range, limit)) {
    addresses.emplace_back(entry.key.substr(keys::kEntities.size()));
  }
  return addresses;
}

}  // namespace troupe::entity

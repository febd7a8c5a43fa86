#include "runtime/entity/body.hpp"

#include <stdexcept>

namespace troupe::entity {

v1::Packed pack(const Message& message) {
  v1::Packed packed;
  packed.set_type(message.GetDescriptor()->full_name());
  message.SerializeToString(packed.mutable_value());
  return packed;
}

Body unpack(const v1::Packed& packed) {
  const auto* type = google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(packed.type());
  if (type == nullptr) throw std::runtime_error("a message has the unknown type " + packed.type().substr(0, 100));
  std::shared_ptr<Message> message(google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
  parse_stored(packed.value(), *message);
  return message;
}

void parse_stored(const std::string& bytes, Message& into) {
  if (!into.ParseFromString(bytes)) throw std::runtime_error("a " + into.GetTypeName() + " is damaged");
}

}  // namespace troupe::entity

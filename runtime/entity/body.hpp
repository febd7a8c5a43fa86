#pragma once

#include <google/protobuf/message.h>

#include <expected>
#include <functional>
#include <memory>
#include <string>

#include "proto/kernel.pb.h"

namespace troupe::entity {

using Message = google::protobuf::Message;

// A message on its way. It is shared, never copied and never changed.
using Body = std::shared_ptr<const Message>;

template <std::derived_from<Message> M>
Body make_body(M message) {
  return std::make_shared<const M>(std::move(message));
}

v1::Packed pack(const Message& message);
// Throws if the type is unknown or the bytes are damaged.
Body unpack(const v1::Packed& packed);
// Throws if the bytes are damaged.
void parse_stored(const std::string& bytes, Message& into);

template <std::derived_from<Message> M>
M parse_stored(const std::string& bytes) {
  M message;
  parse_stored(bytes, message);
  return message;
}

// Why a client's request was not carried out.
struct Refusal {
  enum class Code {
    invalid,      // The request is malformed.
    refused,      // It is not allowed in the present state.
    not_found,    // Its entity does not exist.
    busy,         // It was not taken; ask again later.
    unavailable,  // The kernel stopped. It may or may not have taken effect; ask again with the same request id.
    internal,     // Its handler failed, and it had no effect.
    denied,       // Its caller is unknown, revoked, or may not ask this.
  };
  Code code;
  std::string message;
};

using Reply = std::expected<Body, Refusal>;

// Called once, on any thread. It must not block.
using Respond = std::function<void(Reply)>;

inline std::unexpected<Refusal> refusal(Refusal::Code code, std::string why) {
  return std::unexpected(Refusal{code, std::move(why)});
}

// The reply as the message that was expected. A reused request id may bring back another.
template <std::derived_from<Message> M>
std::expected<M, Refusal> reply_as(const Reply& reply) {
  if (!reply) return std::unexpected(reply.error());
  const auto* message = dynamic_cast<const M*>(reply->get());
  if (message == nullptr) return refusal(Refusal::Code::invalid, "that request id is taken");
  return *message;
}

}  // namespace troupe::entity

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "runtime/entity/address.hpp"
#include "runtime/entity/body.hpp"
#include "runtime/entity/clock.hpp"
#include "runtime/entity/effect.hpp"

namespace troupe::entity {

// A client that waits for a reply. It gets exactly one: `unavailable` if nobody gave another.
class Caller {
 public:
  explicit Caller(std::function<void(Reply)> answer) : answer_(std::move(answer)) {}
  Caller(const Caller&) = delete;
  ~Caller() { answer(std::unexpected(Refusal{Refusal::Code::unavailable, "the node is stopping"})); }

  void answer(Reply reply) {
    if (answer_) std::exchange(answer_, nullptr)(std::move(reply));
  }

  std::string request_id;
  Instant patient_until;

 private:
  std::function<void(Reply)> answer_;
};

// One item in an entity's mailbox.
struct Delivery {
  enum class Source {
    outside,        // From a client or another node. Not stored.
    message,        // From an entity.
    timer,          // `from` is timer/NAME.
    effect_result,  // `from` is effect/OPERATION, here and in the next two.
    effect_error,
    effect_retry,
    retry_letter,  // An operator's verdict on the dead letter `number`.
    drop_letter,
  };

  Source source = Source::outside;
  uint64_t number = 0;  // Of the message, timer or effect.
  Address from;
  Address to;
  Body body;
  std::shared_ptr<Caller> caller;
  std::shared_ptr<const EffectError> error;
};

inline Address timer_sender(std::string_view name) { return {"timer", name}; }
inline Address effect_sender(uint64_t operation) { return {"effect", std::to_string(operation)}; }

}  // namespace troupe::entity

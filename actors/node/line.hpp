#pragma once

#include <functional>

#include "runtime/entity/body.hpp"

namespace troupe::actors {

// What one release speaks. It interoperates with the protocol before and the one after.
inline constexpr uint32_t kProtocol = 1;

inline bool interoperates(uint32_t protocol) {
  return protocol > 0 && protocol + 1 >= kProtocol && protocol <= kProtocol + 1;
}

// Refuses a message that is damaged or of an unknown type.
inline entity::Reply unpack_received(const v1::Packed& packed) try {
  return entity::unpack(packed);
} catch (const std::runtime_error& error) {
  return entity::refusal(entity::Refusal::Code::invalid, error.what());
}

// One end of the connection between a node and a coordinator. No call blocks. Safe to call from any thread.
class Line {
 public:
  // What the other end does. One call at a time, and none after `closed`.
  struct Listener {
    std::function<void(entity::Body)> received;
    std::function<void(const entity::Refusal&)> closed;
  };

  virtual ~Line() = default;

  virtual void send(entity::Body message) = 0;
  // Something that was sent has yet to leave.
  virtual bool congested() const = 0;
  virtual void close(const entity::Refusal& why) = 0;
};

}  // namespace troupe::actors

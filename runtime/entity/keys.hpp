#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/entity/address.hpp"

namespace troupe::entity {

// Eight bytes that sort as the number does.
inline std::string ordered(uint64_t number) {
  std::string bytes(8, '\0');
  for (int i = 7; i >= 0; --i, number >>= 8) bytes[i] = static_cast<char>(number);
  return bytes;
}

// Reads the first eight bytes.
inline uint64_t from_ordered(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes.substr(0, 8)) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

}  // namespace troupe::entity

// The layout of a kernel's store. It is a stored format.
namespace troupe::entity::keys {

inline const std::string kKernel = "k";       // KernelRecord
inline const std::string kEntities = "e";     // address: EntityRecord
inline const std::string kRows = "r";         // address, table, key: the table's message
inline const std::string kMessages = "m";     // number: MessageRecord
inline const std::string kTimers = "t";       // address, name: TimerRecord
inline const std::string kEffects = "f";      // address, operation: EffectRecord
inline const std::string kDeadLetters = "d";  // number: DeadLetterRecord
inline const std::string kReplies = "q";      // address, request id: Packed
inline const std::string kExpiries = "x";     // wall time, the key of a reply: nothing

inline std::string owned(const std::string& space, const Address& owner, std::string_view rest = {}) {
  return std::string(space).append(owner.text()).append(1, '\0').append(rest);
}

inline std::string entity(const Address& address) { return kEntities + address.text(); }
inline std::string message(uint64_t number) { return kMessages + ordered(number); }
inline std::string dead_letter(uint64_t number) { return kDeadLetters + ordered(number); }
inline std::string timer(const Address& owner, std::string_view name) { return owned(kTimers, owner, name); }
inline std::string effect(const Address& owner, uint64_t number) { return owned(kEffects, owner, ordered(number)); }
inline std::string reply(const Address& owner, std::string_view request) { return owned(kReplies, owner, request); }

inline std::string row(const Address& owner, std::string_view table, std::string_view key) {
  return owned(kRows, owner, table).append(1, '\0').append(key);
}

}  // namespace troupe::entity::keys

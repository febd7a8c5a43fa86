#pragma once

#include <filesystem>
#include <string>

#include "runtime/entity/delivery.hpp"

namespace troupe::entity {

// While one lives, a fatal signal on this thread is blamed on its delivery.
class CrashWitness {
 public:
  explicit CrashWitness(const Delivery& delivery);
  CrashWitness(const CrashWitness&) = delete;
  ~CrashWitness();

  // Has fatal signals in handlers recorded in `file` from now on. Returns the fingerprint of the delivery that ended
  // the previous process, or nothing. Once for each process.
  static std::string install(const std::filesystem::path& file);

  // Stays the same when a message that was never committed is produced again.
  static std::string fingerprint(const Delivery& delivery);
};

}  // namespace troupe::entity

#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "runtime/entity/delivery.hpp"

namespace troupe::entity {

// Blames a fatal signal in a handler on its delivery, so that one message does not kill each leader in turn. The
// process gets a moment to park the message through the journal; if it cannot, a file tells the next process.
class CrashWitness {
 public:
  // False if `handle` met a fatal signal. The process then ends within seconds.
  static bool survives(const Delivery& delivery, const std::function<void()>& handle);
  // Ends the process with that signal, once the delivery has been set aside for good.
  [[noreturn]] static void succumb();

  // Has fatal signals in handlers recorded in `file` from now on. Returns the fingerprint of the delivery that ended
  // the previous process, or nothing. Once for each process.
  static std::string install(const std::filesystem::path& file);

  // Stays the same when a message that was never committed is produced again.
  static std::string fingerprint(const Delivery& delivery);
};

}  // namespace troupe::entity

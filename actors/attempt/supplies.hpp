#pragma once

#include <condition_variable>
#include <filesystem>
#include <mutex>

#include "actors/attempt/job_context.hpp"
#include "actors/blobs/blobs.hpp"
#include "runtime/entity/effect.hpp"

namespace troupe::actors {

// What an attempt gets from the coordinators and gives to them, apart from messages. A job rides out an outage, so each
// call waits for as long as that lasts. Safe to call from any thread.
class Supplies {
 public:
  struct Parts {
    Blobs& blobs;
    const Membership& membership;
    // The coordinator in this process, if there is one.
    std::function<Reply(entity::Body)> ask_own_coordinator;
    // With these, the vault is not asked.
    std::optional<Variables> secrets;
  };

  explicit Supplies(Parts parts) : parts_(std::move(parts)) {}

  entity::EffectResult<Variables> secrets(const v1::CreateAttempt& order);
  entity::EffectResult<void> fetch_snapshot(const std::string& name);
  // Returns the blob's name once a majority has it.
  entity::EffectResult<std::string> store_log(uint64_t offer, const std::filesystem::path& spool);

  // Ends the waiting, with an error.
  void close();

 private:
  template <class Attempt>
  auto persist(const char* action, Attempt attempt) -> entity::EffectResult<typename decltype(attempt())::value_type>;
  Reply ask(const entity::Body& request) const;

  const Parts parts_;
  std::mutex mutex_;
  std::condition_variable closing_;
  bool closed_ = false;
};

}  // namespace troupe::actors

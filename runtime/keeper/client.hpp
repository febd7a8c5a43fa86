#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "proto/keeper.pb.h"

namespace troupe::keeper {

// What a keeper of this build gives as `KeeperFacts.protocol_version`.
inline constexpr std::uint32_t kProtocolVersion = 1;

enum class Isolation {
  none,        // Jobs run as the calling user and see what that user sees.
  namespaces,  // Jobs run unprivileged and see neither the node's data nor each other.
};

// How to start a keeper. One that is already running keeps the settings it was started with.
struct Settings {
  std::filesystem::path program;    // troupe-keeper.
  std::filesystem::path directory;  // The keeper's own, such as DATA/keeper. It is made if missing.
  std::filesystem::path hidden;     // The node's data directory, which isolated jobs cannot see.
  Isolation isolation = Isolation::namespaces;
  bool ends_with_node = false;  // When the client goes, however it goes, the keeper kills every job and exits.
  std::uint64_t log_limit_bytes = std::uint64_t{4} << 30;
  std::chrono::milliseconds interrupt_grace{7500};  // From SIGINT to SIGTERM.
  std::chrono::milliseconds terminate_grace{2500};  // From SIGTERM to SIGKILL.
};

// The node's end of proto/keeper.proto. Every method may be called from any thread.
//
// Each concurrent call uses a connection of its own, which is kept for later calls. The client starts a keeper
// whenever none answers, so the call after a keeper's crash reaches a new instance.
class Client {
 public:
  explicit Client(Settings settings);
  // No call may be in flight.
  ~Client();

  // Blocks until the reply comes, which for `start` and `attach` is when the process has ended.
  // An error means that the keeper could not be reached or went away; the request may then be repeated.
  std::expected<v1::KeeperReply, std::string> call(const v1::KeeperRequest& request);

  // Makes calls in flight, and all later ones, fail at once. Jobs go on, unless `ends_with_node` is set.
  void close();

  // The sandbox's log, laid out as log_format.hpp says. It exists from `open` to `remove`.
  std::filesystem::path log_path(std::string_view sandbox) const;

 private:
  class Pool;

  const Settings settings_;
  const std::unique_ptr<Pool> pool_;
};

}  // namespace troupe::keeper

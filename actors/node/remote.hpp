#pragma once

#include <chrono>
#include <memory>

#include "actors/node/line.hpp"
#include "proto/node.pb.h"
#include "runtime/security/profile.hpp"
#include "storage/backup.hpp"

namespace troupe::actors {

// A coordinator on another machine, over one connection. Safe to call from any thread. A refusal is `unavailable` if
// the coordinator could not be asked.
class Remote {
 public:
  // The profile may have no credential.
  explicit Remote(const security::Profile& profile);

  entity::Reply call(const entity::Message& request, std::chrono::milliseconds patience);
  void forward(const entity::Message& request, const v1::Identity& caller, entity::Respond respond);
  // `consume` reads from the source for as long as it likes.
  using Consumer = std::function<std::expected<void, std::string>(const storage::ByteSource&)>;
  std::expected<void, entity::Refusal> download(const entity::Message& request, const Consumer& consume);
  // It waits for the connection, however long that takes.
  std::shared_ptr<Line> open_line(Line::Listener listener);

  // Breaks off the forwarded requests that are in progress.
  void recall_forwarded();
  // Breaks off every call, now and from now on. Lines are closed by their owners.
  void close();

 private:
  class Connection;
  std::shared_ptr<Connection> connection_;
};

}  // namespace troupe::actors

#pragma once

#include <mutex>

#include "cli/node/node.hpp"
#include "proto/assignment.pb.h"
#include "proto/operations.pb.h"

namespace troupe::cli {

// A node's config file, with its command line laid over it. Safe to call from any thread.
class Configuration {
 public:
  explicit Configuration(const NodeOptions& options) : options_(options) {}

  // Reads the file. With any error nothing changes, and after the first time neither does what needs a restart.
  v1::ConfigReload load();

  v1::NodeConfig current() const;
  v1::Capacity capacity() const;

 private:
  std::expected<v1::NodeConfig, std::vector<std::string>> read() const;

  const NodeOptions& options_;
  mutable std::mutex mutex_;
  std::optional<v1::NodeConfig> config_;
};

}  // namespace troupe::cli

// The two ways to run a node. Both are the same Assembly.
#pragma once

#include <cstdint>
#include <expected>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace grpc {
class Channel;
}

namespace troupe::cli {

struct NodeOptions {
  std::filesystem::path data_dir;
  std::string listen;
  std::string name;
  std::optional<uint32_t> slots;
  std::vector<std::string> labels;
  std::filesystem::path config;  // Empty for none.
  std::string join;              // A token; empty for none.
};

// Serves until SIGINT or SIGTERM, and returns the exit code. Jobs go on under the keeper.
int run_node(const NodeOptions& options);

struct RestoreOptions {
  std::filesystem::path backup;
  std::filesystem::path data_dir;
  std::filesystem::path recovery_key;
  std::string name;
};

// Each makes a stopped node the only coordinator of a new incarnation, or throws with the reason.
void restore_node(const RestoreOptions& options);
void revive_node(const std::filesystem::path& data_dir);

struct EmbeddedOptions {
  std::optional<uint32_t> slots;
  std::vector<std::pair<std::string, std::string>> secrets;
};

// A node inside this process, on a temporary store and without a port. Its jobs run as the calling user.
class EmbeddedNode {
 public:
  static std::expected<std::unique_ptr<EmbeddedNode>, std::string> start(const EmbeddedOptions& options);
  // Kills the jobs that are left, and removes the store.
  ~EmbeddedNode();

  std::shared_ptr<grpc::Channel> channel() const;

 private:
  struct Parts;

  explicit EmbeddedNode(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace troupe::cli

// The cluster's settings and a node's config file. settings.proto has their names, defaults and limits.
#pragma once

#include <cstddef>
#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "formats/diagnostic.hpp"
#include "formats/settings/duration.hpp"
#include "proto/settings.pb.h"

namespace troupe::formats {

inline constexpr size_t kMaxNodeConfigBytes = size_t{1} << 20;

// Reads YAML, and gives every error. A key without a value is absent, and labels come in lower case.
std::expected<v1::NodeConfig, std::vector<Diagnostic>> parse_node_config(std::string_view text);

// Whether a key at the top level is, or is close to, one of a node config, and none is `on`, `jobs` or `services`.
bool looks_like_node_config(std::string_view text);

// Whether every field that is set is within its limits. For v1::Settings and v1::NodeConfig.
std::expected<void, std::string> check_limits(const google::protobuf::Message& message);

// Names as people write them, such as "etcd.peer-port". Each is in one list only.
struct Changes {
  std::vector<std::string> changed;
  std::vector<std::string> needs_restart;
};

// Writing out a default, or putting a list in another order, is no change.
Changes compare_configs(const v1::NodeConfig& before, const v1::NodeConfig& after);

// All as people write it.
struct ShownSetting {
  std::string name;
  std::string value;
  std::string default_value;
  bool is_default = true;  // It was not set.
};

std::vector<ShownSetting> show_settings(const v1::Settings& settings);

// Takes the name and the value as people write them.
std::expected<void, std::string> assign_setting(v1::Settings& settings, std::string_view name, std::string_view value);

// "lost_link_grace_ms" for "lost-link-grace".
std::expected<std::string, std::string> field_of_setting(std::string_view name);

}  // namespace troupe::formats

#include "cli/node/configuration.hpp"

#include <spdlog/spdlog.h>

#include "actors/attempt/job_context.hpp"
#include "cli/file.hpp"
#include "cli/node/host.hpp"
#include "formats/settings/field.hpp"
#include "formats/settings/settings.hpp"
#include "formats/text.hpp"

namespace troupe::cli {

std::expected<v1::NodeConfig, std::vector<std::string>> Configuration::read() const {
  v1::NodeConfig config;
  if (!options_.config.empty()) {
    const auto text = read_file(options_.config, formats::kMaxNodeConfigBytes);
    if (!text) return std::unexpected(std::vector{text.error()});
    auto parsed = formats::parse_node_config(*text);
    if (!parsed) {
      std::vector<std::string> errors;
      for (const auto& error : parsed.error()) errors.push_back(formats::describe(options_.config.string(), error));
      return std::unexpected(std::move(errors));
    }
    config = *std::move(parsed);
  }
  if (options_.slots) config.set_slots(*options_.slots);
  for (const std::string& label : options_.labels) config.add_labels(formats::fold_case(label));
  return config;
}

v1::ConfigReload Configuration::load() {
  v1::ConfigReload result;
  auto fresh = read();
  if (!fresh) {
    for (const std::string& error : fresh.error()) result.add_errors(formats::to_valid_utf8(error));
    return result;
  }

  const std::scoped_lock lock(mutex_);
  if (config_) {
    const formats::Changes changes = formats::compare_configs(*config_, *fresh);
    result.mutable_changed()->Add(changes.changed.begin(), changes.changed.end());
    result.mutable_needs_restart()->Add(changes.needs_restart.begin(), changes.needs_restart.end());
    std::vector<const formats::ProtoField*> fixed = formats::fields_of(*v1::NodeConfig::descriptor());
    std::erase_if(fixed, [](const auto* field) { return !field->options().GetExtension(v1::needs_restart); });
    v1::NodeConfig::GetReflection()->SwapFields(&*fresh, &*config_, fixed);
  }
  config_ = *std::move(fresh);
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  spdlog::set_level(kLevels.at(config_->log_level()));
  result.set_outcome(v1::NODE_OUTCOME_OK);
  return result;
}

v1::NodeConfig Configuration::current() const {
  const std::scoped_lock lock(mutex_);
  return config_.value_or(v1::NodeConfig());
}

v1::Capacity Configuration::capacity() const {
  const v1::NodeConfig config = current();
  v1::Capacity capacity;
  capacity.set_slots(config.has_slots() ? config.slots() : default_slots());
  capacity.add_labels("self-hosted");
  capacity.add_labels("linux");
  capacity.add_labels(formats::fold_case(actors::kRunnerArch));
  capacity.mutable_labels()->MergeFrom(config.labels());
  return capacity;
}

}  // namespace troupe::cli

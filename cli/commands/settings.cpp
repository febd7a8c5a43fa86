// settings and config: what is set for the whole cluster, and for each node.

#include "formats/settings/settings.hpp"

#include <algorithm>

#include "cli/commands/answer.hpp"
#include "cli/view/operations.hpp"

namespace troupe::cli {
namespace {

// The table has only the settings that are `named`, if any are. JSON always has all.
Exit print_settings(const GlobalOptions& global, const Result<v1::VersionedSettings>& record,
                    const std::vector<std::string>& named) {
  if (!record) return report(record.error());
  std::vector<formats::ShownSetting> settings = formats::show_settings(record->settings());
  Json::Array objects;
  for (const auto& [name, value, default_value, is_default] : settings) {
    objects.push_back(
        json_object({{"name", name}, {"value", value}, {"default", default_value}, {"is_default", is_default}}));
  }
  std::erase_if(settings, [&](const formats::ShownSetting& setting) {
    return !named.empty() && std::ranges::count(named, setting.name) == 0;
  });
  return print_answer(global,
                      json_object({{"version", json_number(record->version())}, {"settings", std::move(objects)}}),
                      render_settings(settings, Console().out_palette()));
}

}  // namespace

Exit list_settings(const GlobalOptions& global) {
  return print_settings(global, ask_cluster<v1::VersionedSettings>(global, v1::GetSettingsRequest()), {});
}

Exit set_settings(const GlobalOptions& global, const std::vector<std::string>& assignments) {
  v1::UpdateSettingsRequest request;
  std::vector<std::string> names;
  for (const std::string& assignment : assignments) {
    const size_t equals = assignment.find('=');
    const std::string& name = names.emplace_back(assignment.substr(0, equals));
    const auto assigned = formats::assign_setting(*request.mutable_set(), name, assignment.substr(equals + 1));
    if (!assigned) return report({Exit::kUsage, assigned.error()});
  }
  return print_settings(global, ask_cluster<v1::VersionedSettings>(global, request), names);
}

Exit reset_settings(const GlobalOptions& global, const std::vector<std::string>& names) {
  v1::UpdateSettingsRequest request;
  for (const std::string& name : names) {
    const auto field = formats::field_of_setting(name);
    if (!field) return report({Exit::kUsage, field.error()});
    request.add_reset(*field);
  }
  return print_settings(global, ask_cluster<v1::VersionedSettings>(global, request), names);
}

Exit reload_config(const GlobalOptions& global, const std::vector<std::string>& nodes) {
  v1::ReloadConfigRequest request;
  request.mutable_nodes()->Add(nodes.begin(), nodes.end());
  const auto reloads = ask_cluster<v1::ReloadConfigResponse>(global, request);
  if (!reloads) return report(reloads.error());

  const auto is_ok = [](const v1::ConfigReload& node) { return node.outcome() == v1::NODE_OUTCOME_OK; };
  return print_answer(global, json_object({{"nodes", json_array(reloads->nodes())}}),
                      render_reloads(*reloads, Console().out_palette()), std::ranges::all_of(reloads->nodes(), is_ok));
}

}  // namespace troupe::cli

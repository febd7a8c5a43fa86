#include "formats/settings/settings.hpp"

#include <set>

#include "formats/settings/field.hpp"
#include "formats/text.hpp"

namespace troupe::formats {
namespace {

using google::protobuf::Message;

std::set<std::string> effective_values(const Message& message, const ProtoField& field) {
  const auto& reflection = *message.GetReflection();
  if (field.is_repeated()) {
    const auto items = reflection.GetRepeatedFieldRef<std::string>(message, &field);
    return {items.begin(), items.end()};
  }
  // Without a declared default the node chooses, so absent slots are not 0 slots.
  const bool is_text = field.cpp_type() == ProtoField::CPPTYPE_STRING;
  if (!is_text && !field.has_default_value() && !reflection.HasField(message, &field)) return {};
  return {written_value(message, field)};
}

void compare_fields(const Message& before, const Message& after, const std::string& prefix, bool all_need_restart,
                    Changes& changes) {
  const auto& reflection = *before.GetReflection();
  for (const ProtoField* field : fields_of(*before.GetDescriptor())) {
    const std::string name = prefix + written_name(*field);
    const bool needs_restart = all_need_restart || field->options().GetExtension(v1::needs_restart);
    if (field->message_type() != nullptr) {
      compare_fields(reflection.GetMessage(before, field), reflection.GetMessage(after, field), name + ".",
                     needs_restart, changes);
    } else if (effective_values(before, *field) != effective_values(after, *field)) {
      (needs_restart ? changes.needs_restart : changes.changed).push_back(name);
    }
  }
}

std::expected<const ProtoField*, std::string> find_setting(std::string_view name) {
  const auto field = find_field(*v1::Settings::descriptor(), name);
  if (!field) return std::unexpected("unknown setting " + in_quotes(name) + field.error());
  return *field;
}

}  // namespace

std::expected<void, std::string> check_limits(const Message& message) {
  for (const ProtoField* field : fields_of(*message.GetDescriptor())) {
    auto checked = field->message_type() != nullptr ? check_limits(message.GetReflection()->GetMessage(message, field))
                                                    : check_field(message, *field);
    if (!checked) return checked;
  }
  return {};
}

Changes compare_configs(const v1::NodeConfig& before, const v1::NodeConfig& after) {
  Changes changes;
  compare_fields(before, after, "", /*all_need_restart=*/false, changes);
  return changes;
}

std::vector<ShownSetting> show_settings(const v1::Settings& settings) {
  std::vector<ShownSetting> shown;
  for (const ProtoField* field : fields_of(*v1::Settings::descriptor())) {
    shown.push_back({.name = written_name(*field),
                     .value = written_value(settings, *field),
                     .default_value = written_value(v1::Settings::default_instance(), *field),
                     .is_default = !v1::Settings::GetReflection()->HasField(settings, field)});
  }
  return shown;
}

std::expected<void, std::string> assign_setting(v1::Settings& settings, std::string_view name, std::string_view value) {
  const auto field = find_setting(name);
  if (!field) return std::unexpected(field.error());
  return assign_field(settings, **field, value);
}

std::expected<std::string, std::string> field_of_setting(std::string_view name) {
  const auto field = find_setting(name);
  if (!field) return std::unexpected(field.error());
  return (*field)->name();
}

}  // namespace troupe::formats

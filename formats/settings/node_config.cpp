#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "formats/findings.hpp"
#include "formats/settings/field.hpp"
#include "formats/settings/settings.hpp"
#include "formats/spelling.hpp"
#include "formats/text.hpp"
#include "formats/yaml/document.hpp"

namespace troupe::formats {
namespace {

using google::protobuf::Message;

Checked<yaml::Document> parse_config_document(std::string_view text) {
  if (text.size() <= kMaxNodeConfigBytes) return yaml::Document::parse(text);
  return std::unexpected(
      Diagnostic{1, 1, fmt::format("the file is past the limit of {} MiB", kMaxNodeConfigBytes >> 20)});
}

void read_config_value(const yaml::Node& node, Message& message, const ProtoField& field, Findings& errors) {
  if (!node.is_scalar()) {
    return errors.add(node.diagnostic(fmt::format("expected a single value in '{}', but found {}", written_name(field),
                                                  node.is_sequence() ? "a list" : "a mapping")));
  }
  if (auto assigned = assign_field(message, field, node.text()); !assigned) {
    errors.add(node.diagnostic(std::move(assigned.error())));
  }
}

void read_config_mapping(const yaml::Node& node, Message& message, std::string_view place, Findings& errors);

void read_config_field(const yaml::Node& node, Message& message, const ProtoField& field, Findings& errors) {
  if (node.is_null()) return;
  if (field.message_type() != nullptr) {
    Message& inner = *message.GetReflection()->MutableMessage(&message, &field);
    return read_config_mapping(node, inner, in_quotes(written_name(field)), errors);
  }
  if (!field.is_repeated() || !node.is_sequence()) return read_config_value(node, message, field, errors);
  for (const yaml::Node& item : node.items()) {
    if (!errors.overflowed()) read_config_value(item, message, field, errors);
  }
}

void read_config_mapping(const yaml::Node& node, Message& message, std::string_view place, Findings& errors) {
  if (!node.is_mapping()) return errors.add(node.diagnostic(fmt::format("expected a mapping in {}", place)));
  std::map<const ProtoField*, uint32_t> lines;
  for (const auto& [key, value] : node.entries()) {
    if (errors.overflowed()) return;
    const auto field = find_field(*message.GetDescriptor(), key.text());
    if (!field) {
      errors.add(key.diagnostic("unknown key " + in_quotes(key.text()) + field.error()));
      continue;
    }
    if (const auto [first, is_new] = lines.emplace(*field, key.line()); !is_new) {
      errors.add(key.diagnostic(
          fmt::format("duplicate key {}; it is already defined on line {}", in_quotes(key.text()), first->second)));
    }
    read_config_field(value, message, **field, errors);
  }
}

}  // namespace

std::expected<v1::NodeConfig, std::vector<Diagnostic>> parse_node_config(std::string_view text) {
  const auto document = parse_config_document(text);
  if (!document) return std::unexpected(std::vector{document.error()});
  v1::NodeConfig config;
  Findings errors;
  if (!document->root().is_null()) read_config_mapping(document->root(), config, "a node config", errors);
  if (std::vector<Diagnostic> found = errors.list(); !found.empty()) return std::unexpected(std::move(found));
  return config;
}

bool looks_like_node_config(std::string_view text) {
  const auto document = parse_config_document(text);
  if (!document) return false;
  const yaml::Node& root = document->root();
  if (root.find("on") != nullptr || root.find("jobs") != nullptr || root.find("services") != nullptr) return false;

  std::vector<std::string> names;
  for (const ProtoField* field : fields_of(*v1::NodeConfig::descriptor())) names.push_back(written_name(*field));
  const std::vector<std::string_view> known(names.begin(), names.end());
  return std::ranges::any_of(
      root.entries(), [&](const yaml::Entry& entry) { return nearest_name(entry.key.text(), known).has_value(); });
}

}  // namespace troupe::formats

#include "formats/settings/field.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "formats/label.hpp"
#include "formats/settings/address.hpp"
#include "formats/settings/duration.hpp"
#include "formats/spelling.hpp"
#include "formats/text.hpp"
#include "proto/settings.pb.h"

namespace troupe::formats {
namespace {

using google::protobuf::Message;
using FieldVerdict = std::expected<void, std::string>;

constexpr std::string_view kDurationEnding = "_ms";
constexpr size_t kMaxFieldTextBytes = 4096;
constexpr int kMaxFieldItems = kMaxLabels;

bool is_duration(const ProtoField& field) { return field.name().ends_with(kDurationEnding); }
bool is_narrow(const ProtoField& field) { return field.cpp_type() == ProtoField::CPPTYPE_UINT32; }

std::unexpected<std::string> field_error(const ProtoField& field, std::string_view problem) {
  return std::unexpected(fmt::format("'{}': {}", written_name(field), problem));
}

uint64_t number_in(const Message& message, const ProtoField& field) {
  const auto& reflection = *message.GetReflection();
  return is_narrow(field) ? reflection.GetUInt32(message, &field) : reflection.GetUInt64(message, &field);
}

std::string written_number(const ProtoField& field, uint64_t number) {
  if (!is_duration(field)) return std::to_string(number);
  return describe_duration(std::chrono::milliseconds(std::min<uint64_t>(number, std::numeric_limits<int64_t>::max())));
}

uint64_t most_of(const ProtoField& field) {
  if (field.options().HasExtension(v1::most)) return field.options().GetExtension(v1::most);
  if (is_duration(field)) return kMaxDuration.count();
  return is_narrow(field) ? std::numeric_limits<uint32_t>::max() : std::numeric_limits<int64_t>::max();
}

FieldVerdict check_range(const ProtoField& field, uint64_t number) {
  const uint64_t least = field.options().GetExtension(v1::least);
  if (number < least) return field_error(field, "the least is " + written_number(field, least));
  if (number > most_of(field)) return field_error(field, "the most is " + written_number(field, most_of(field)));
  return {};
}

// What is wrong with a text for this field, if anything.
std::string fault_in_text(const ProtoField& field, std::string_view text) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  if (text.size() > kMaxFieldTextBytes) return fmt::format("is past the limit of {} bytes", kMaxFieldTextBytes);
  if (to_valid_utf8(text) != text || std::ranges::any_of(text, is_control)) return "is not printable text";

  const std::string& name = field.name();
  if (name == "labels" && (text.empty() || text.size() > kMaxLabelBytes)) {
    return fmt::format("is not a label, which has from 1 to {} bytes", kMaxLabelBytes);
  }
  if ((name == "coordinators" || name == "endpoints") && !is_host_and_port(text)) return "is not HOST:PORT";
  if (name == "advertise" && !is_host(text)) return "is not a host name or an IP address, without a port";
  if (name == "backup_directory" && !text.empty() && !text.starts_with('/')) return "is not an absolute path";
  if (name == "program" && text.empty()) return "names no program";
  return {};
}

FieldVerdict check_field_text(const ProtoField& field, std::string_view text) {
  const std::string fault = fault_in_text(field, text);
  if (fault.empty()) return {};
  return field_error(field, in_quotes(text) + " " + fault);
}

FieldVerdict check_item_count(const ProtoField& field, int count) {
  if (count <= kMaxFieldItems) return {};
  return field_error(field, fmt::format("the list is past the limit of {} items", kMaxFieldItems));
}

std::expected<uint64_t, std::string> parse_field_number(const ProtoField& field, std::string_view text) {
  if (is_duration(field)) {
    const auto duration = parse_duration(text);
    if (!duration) return std::unexpected(duration.error());
    return duration->count();
  }
  // A number that does not fit leaves this, which is past every limit.
  uint64_t number = std::numeric_limits<uint64_t>::max();
  if (!text.empty() && std::from_chars(text.begin(), text.end(), number).ptr == text.end()) return number;
  return std::unexpected(in_quotes(text) + " is not a whole number");
}

FieldVerdict assign_number(Message& message, const ProtoField& field, std::string_view text) {
  const auto number = parse_field_number(field, text);
  if (!number) return field_error(field, number.error());
  if (auto checked = check_range(field, *number); !checked) return checked;
  if (is_narrow(field)) {
    message.GetReflection()->SetUInt32(&message, &field, static_cast<uint32_t>(*number));
  } else {
    message.GetReflection()->SetUInt64(&message, &field, *number);
  }
  return {};
}

FieldVerdict assign_word(Message& message, const ProtoField& field, std::string_view text) {
  const google::protobuf::EnumDescriptor& type = *field.enum_type();
  if (const auto* value = type.FindValueByName(upper_case(text))) {
    message.GetReflection()->SetEnum(&message, &field, value);
    return {};
  }
  std::vector<std::string> words(type.value_count());
  for (int i = 0; i < type.value_count(); ++i) words[i] = fold_case(type.value(i)->name());
  const std::vector<std::string_view> known(words.begin(), words.end());
  return field_error(field, "unknown value " + in_quotes(text) + suggestion(text, known));
}

FieldVerdict assign_text(Message& message, const ProtoField& field, std::string_view text) {
  if (auto checked = check_field_text(field, text); !checked) return checked;
  const auto& reflection = *message.GetReflection();
  if (!field.is_repeated()) {
    reflection.SetString(&message, &field, std::string(text));
    return {};
  }
  if (auto checked = check_item_count(field, reflection.FieldSize(message, &field) + 1); !checked) return checked;
  reflection.AddString(&message, &field, field.name() == "labels" ? fold_case(text) : std::string(text));
  return {};
}

}  // namespace

std::vector<const ProtoField*> fields_of(const google::protobuf::Descriptor& type) {
  std::vector<const ProtoField*> fields(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) fields[i] = type.field(i);
  return fields;
}

std::string written_name(const ProtoField& field) {
  std::string name = field.name();
  if (is_duration(field)) name.resize(name.size() - kDurationEnding.size());
  std::ranges::replace(name, '_', '-');
  return name;
}

std::expected<const ProtoField*, std::string> find_field(const google::protobuf::Descriptor& type,
                                                         std::string_view name) {
  std::vector<std::string> names;
  for (const ProtoField* field : fields_of(type)) {
    if (names.emplace_back(written_name(*field)) == name) return field;
  }
  return std::unexpected(suggestion(name, std::vector<std::string_view>(names.begin(), names.end())));
}

std::string written_value(const Message& message, const ProtoField& field) {
  if (field.cpp_type() == ProtoField::CPPTYPE_STRING) return message.GetReflection()->GetString(message, &field);
  if (field.enum_type() != nullptr) return fold_case(message.GetReflection()->GetEnum(message, &field)->name());
  return written_number(field, number_in(message, field));
}

FieldVerdict assign_field(Message& message, const ProtoField& field, std::string_view text) {
  if (field.cpp_type() == ProtoField::CPPTYPE_STRING) return assign_text(message, field, text);
  if (field.enum_type() != nullptr) return assign_word(message, field, text);
  return assign_number(message, field, text);
}

FieldVerdict check_field(const Message& message, const ProtoField& field) {
  const auto& reflection = *message.GetReflection();
  if (field.is_repeated()) {
    for (const std::string& text : reflection.GetRepeatedFieldRef<std::string>(message, &field)) {
      if (auto checked = check_field_text(field, text); !checked) return checked;
    }
    return check_item_count(field, reflection.FieldSize(message, &field));
  }
  if (!reflection.HasField(message, &field) || field.enum_type() != nullptr) return {};
  if (field.cpp_type() == ProtoField::CPPTYPE_STRING) return check_field_text(field, written_value(message, field));
  return check_range(field, number_in(message, field));
}

}  // namespace troupe::formats

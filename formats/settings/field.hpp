// One field of a message of settings.proto, as people write it. Its values are numbers, durations, words or text.
#pragma once

#include <google/protobuf/message.h>
#include <google/protobuf/reflection.h>

#include <expected>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::formats {

using ProtoField = google::protobuf::FieldDescriptor;

// In the order of their declaration.
std::vector<const ProtoField*> fields_of(const google::protobuf::Descriptor& type);

// "lost-link-grace" for lost_link_grace_ms.
std::string written_name(const ProtoField& field);

// The error is the end of a message, with the names that may have been meant.
std::expected<const ProtoField*, std::string> find_field(const google::protobuf::Descriptor& type,
                                                         std::string_view name);

// The value, or else the default, of a field that is not repeated.
std::string written_value(const google::protobuf::Message& message, const ProtoField& field);

// Sets the field, or adds to a repeated one, if the text is a value within its limits. The error names the field.
std::expected<void, std::string> assign_field(google::protobuf::Message& message, const ProtoField& field,
                                              std::string_view text);

// Whether what the field holds is within its limits. The error names the field.
std::expected<void, std::string> check_field(const google::protobuf::Message& message, const ProtoField& field);

}  // namespace troupe::formats

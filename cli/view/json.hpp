// What `--json` prints. Every key is always present; a time that has not come is null.
#pragma once

#include <initializer_list>
#include <span>
#include <string>

#include "formats/expression/value.hpp"
#include "proto/admin.pb.h"

namespace troupe::cli {

using Json = formats::Value;

Json json_object(std::initializer_list<Json::Object::Member> members);

template <typename Integer>
Json json_number(Integer number) {
  return static_cast<double>(number);
}

Json json_time(int64_t unix_ms);
Json json_texts(const google::protobuf::RepeatedPtrField<std::string>& texts);

Json json_of(const v1::Run& run);
Json json_of(const v1::Job& job);
Json json_of(const v1::Job& job, const v1::JobDetail& detail);
Json json_of(const v1::Step& step);
Json json_of(const v1::Annotation& annotation);
Json json_of(const v1::Actor& actor);
Json json_of(const v1::Actor::Timer& timer);
Json json_of(const v1::Actor::Effect& effect);
Json json_of(const v1::DeadLetter& letter);

// operations_json.cpp
Json json_of(const v1::Token& token);
Json json_of(const v1::Peer& peer);
Json json_of(const v1::ClusterStatus& status);
Json json_of(const v1::ClusterStatus::Coordinator& coordinator);
Json json_of(const v1::ConfigReload& reload);
Json json_of(const v1::NodeLogs& logs);
Json json_of(const v1::ListSecretsResponse::Secret& secret);

template <typename Messages>
Json json_array(const Messages& messages) {
  Json::Array items;
  for (const auto& message : messages) items.push_back(json_of(message));
  return items;
}

// The value on one line, with its newline.
std::string json_line(const Json& value);

// The line for a run with the key `jobs` added, made without holding every job as a value.
std::string json_line(const v1::Run& run, std::span<const v1::Job* const> jobs);

}  // namespace troupe::cli

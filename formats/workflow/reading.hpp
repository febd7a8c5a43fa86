// What the readers of a workflow's parts share. They run after the schema check, whatever it found, so that one pass
// reports every error; they pass over a value of the wrong kind in silence.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "formats/findings.hpp"
#include "formats/workflow/template.hpp"
#include "formats/yaml/node.hpp"
#include "proto/workflow.pb.h"

namespace troupe::formats {

// Where a reader says what is wrong with its part.
class Report {
 public:
  Report(Findings& errors, Findings& unsupported) : errors_(errors), unsupported_(unsupported) {}

  // Keeps quiet about a place that already has an error, as the cause is nearly always the same.
  void error(Diagnostic diagnostic);
  void error(const yaml::Node& at, std::string message) { error(at.diagnostic(std::move(message))); }

  // Says "<feature> is not supported yet", and then any advice.
  void unsupported(const yaml::Node& at, std::string_view feature, std::string_view advice = {});

  // Calls the key unsupported if the mapping has it.
  void refuse_key(const yaml::Node& mapping, std::string_view key);

 private:
  Findings& errors_;
  Findings& unsupported_;
};

// Fills the template that `field` creates in `message`, if the mapping has the key.
template <class Message>
void read_template(const yaml::Node& mapping, std::string_view key, Message& message,
                   v1::Template* (Message::*field)()) {
  if (const yaml::Node* value = mapping.find(key)) fill_template(*value, *(message.*field)());
}

// `defaults.run` of a workflow or a job, checked; or nullptr.
const yaml::Node* find_run_defaults(const yaml::Node& owner, Report& report);

// Checks the `concurrency` of a workflow or a job, if it has one.
void check_concurrency(const yaml::Node& owner, Report& report);

// Checks the `shell` of a step or of `defaults.run`, if it has one.
void check_shell(const yaml::Node& owner, Report& report);

// Checks the id of a job or a step.
void check_id(const yaml::Node& id, Report& report);

void check_size(const yaml::Node& at, std::string_view part, size_t bytes, size_t max_bytes, Report& report);

}  // namespace troupe::formats

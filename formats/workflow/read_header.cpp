#include "formats/workflow/read_header.hpp"

#include "formats/workflow/cron.hpp"
#include "formats/workflow/parse.hpp"

namespace troupe::formats {
namespace {

void read_input(const yaml::Entry& entry, v1::InputSpec& input) {
  const yaml::Node& definition = entry.value;
  const yaml::Node* type = definition.find("type");
  const yaml::Node* required = definition.find("required");
  input.set_name(text_of(entry.key));
  input.set_type(type != nullptr ? text_of(*type) : "string");
  input.set_required(required != nullptr && required->is_true());
  read_template(definition, "default", input, &v1::InputSpec::mutable_default_value);
  if (const yaml::Node* options = definition.find("options")) {
    for (const yaml::Node& option : options->items()) input.add_options(text_of(option));
  }
}

void check_dispatch_input(const yaml::Node& definition, Report& report) {
  const yaml::Node* type_node = definition.find("type");
  const std::string type = type_node != nullptr ? text_of(*type_node) : "";

  const yaml::Entry* options = definition.entry("options");
  if (type == "choice" && (options == nullptr || options->value.items().empty())) {
    report.error(definition, "an input of type 'choice' needs a list of 'options'");
  } else if (type != "choice" && options != nullptr) {
    report.error(options->key, "only an input of type 'choice' has 'options'");
  }

  const yaml::Node* fallback = definition.find("default");
  if (fallback == nullptr) return;
  if (type == "boolean" && !fallback->is_bool()) {
    report.error(*fallback, "the default of a boolean input is true or false, without quotes");
  } else if (type == "string" && fallback->is_bool()) {
    report.error(*fallback, "the default of a string input is text; quote it, or make the type 'boolean'");
  }
}

std::span<const yaml::Entry> inputs_of(const yaml::Node& on, std::string_view event) {
  const yaml::Node* settings = on.find(event);
  const yaml::Node* inputs = settings != nullptr ? settings->find("inputs") : nullptr;
  return inputs != nullptr ? inputs->entries() : std::span<const yaml::Entry>();
}

void check_schedule(const yaml::Node& schedule, Report& report) {
  for (const yaml::Node& item : schedule.items()) {
    const yaml::Node* cron = item.find("cron");
    if (cron == nullptr || cron->text().empty() || is_expression(*cron)) continue;
    if (const auto checked = check_cron(text_of(*cron)); !checked) report.error(*cron, checked.error());
  }
}

void read_events(const yaml::Node& on, v1::WorkflowHeader& header, Report& report) {
  if (on.is_mapping()) {
    for (const yaml::Entry& event : on.entries()) header.add_events(text_of(event.key));
  } else {
    for (const yaml::Node& event : one_or_more(on)) header.add_events(text_of(event));
  }
  if (header.events().empty()) report.error(on, "'on' names no event; add one, such as 'push'");

  if (const yaml::Node* schedule = on.find("schedule")) check_schedule(*schedule, report);
  for (const yaml::Entry& input : inputs_of(on, "workflow_dispatch")) {
    check_dispatch_input(input.value, report);
    read_input(input, *header.add_inputs());
  }
  for (const yaml::Entry& input : inputs_of(on, "workflow_call")) read_input(input, *header.add_call_inputs());
}

}  // namespace

void read_header(const yaml::Node& root, v1::WorkflowHeader& header, Report& report) {
  if (const yaml::Node* name = root.find("name")) header.set_name(text_of(*name));
  if (const yaml::Node* on = root.find("on")) read_events(*on, header, report);
  if (const yaml::Node* run = find_run_defaults(root, report)) fill_template(*run, *header.mutable_run_defaults());
  read_template(root, "run-name", header, &v1::WorkflowHeader::mutable_run_name);
  read_template(root, "env", header, &v1::WorkflowHeader::mutable_env);
  read_template(root, "concurrency", header, &v1::WorkflowHeader::mutable_concurrency);

  check_concurrency(root, report);
  report.refuse_key(root, "x-troupe");
  check_size(root, "the settings outside 'jobs'", header.ByteSizeLong(), kMaxHeaderBytes, report);
}

}  // namespace troupe::formats

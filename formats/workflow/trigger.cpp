#include "formats/workflow/trigger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "formats/number.hpp"
#include "formats/spelling.hpp"
#include "formats/text.hpp"
#include "formats/workflow/evaluate.hpp"

namespace troupe::formats {
namespace {

using InputSpecs = google::protobuf::RepeatedPtrField<v1::InputSpec>;
using InputValue = std::expected<Value, std::string>;

const InputSpecs& inputs_for(const v1::WorkflowHeader& header, std::string_view event) {
  if (event == "workflow_dispatch") return header.inputs();
  return event == "workflow_call" ? header.call_inputs() : v1::WorkflowHeader::default_instance().inputs();
}

InputValue typed_input(const v1::InputSpec& spec, const std::string& text) {
  const auto refusal = [&](std::string_view reason) {
    return std::unexpected(fmt::format("the input {} cannot be {}{}", in_quotes(spec.name()), in_quotes(text), reason));
  };
  if (spec.type() == "boolean") {
    const std::string word = fold_case(text);
    if (word != "true" && word != "false") return refusal("; expected true or false");
    return word == "true";
  }
  if (spec.type() == "number") {
    const auto number = parse_number(trimmed(text));
    if (!number || !std::isfinite(*number)) return refusal("; expected a number");
    return *number;
  }
  if (spec.type() == "choice" && std::ranges::count(spec.options(), text) == 0) {
    return refusal(listing(std::vector<std::string_view>(spec.options().begin(), spec.options().end())));
  }
  return text;
}

InputValue default_input(const v1::InputSpec& spec, const Scope& scope) {
  const auto text = evaluate_text(spec.default_value(), scope);
  if (!text) return std::unexpected("the default of the input " + in_quotes(spec.name()) + ": " + text.error().message);
  if (!text->empty()) return typed_input(spec, *text);

  if (spec.required() && !spec.has_default_value()) {
    return std::unexpected(fmt::format("the input {} is required; give it with --input", in_quotes(spec.name())));
  }
  if (spec.type() == "boolean") return false;
  return spec.type() == "number" ? Value(0.0) : Value("");
}

std::string unknown_input(std::string_view name, const InputSpecs& specs, std::string_view event) {
  const std::string start = "unknown input " + in_quotes(name);
  if (specs.empty()) return start + "; the workflow declares no inputs for " + in_quotes(event);
  std::vector<std::string_view> known;
  for (const v1::InputSpec& spec : specs) known.emplace_back(spec.name());
  return start + suggestion(name, known);
}

}  // namespace

std::string choose_event(const v1::WorkflowHeader& header, std::string_view asked, bool has_inputs) {
  if (!asked.empty()) return std::string(asked);
  if (has_inputs) return "workflow_dispatch";
  if (header.events().empty() || std::ranges::count(header.events(), "push") > 0) return "push";
  return header.events(0);
}

std::expected<Value, std::string> resolve_inputs(const v1::WorkflowHeader& header, std::string_view event,
                                                 const std::vector<std::pair<std::string, std::string>>& given,
                                                 const Scope& scope) {
  const InputSpecs& specs = inputs_for(header, event);
  Value::Object inputs;
  for (const v1::InputSpec& spec : specs) inputs.set(spec.name(), Value());
  for (const auto& [name, text] : given) {
    if (inputs.find(name) == nullptr) return std::unexpected(unknown_input(name, specs, event));
    inputs.set(name, text);
  }

  for (const v1::InputSpec& spec : specs) {
    const Value& text = *inputs.find(spec.name());
    InputValue value = text.is_null() ? default_input(spec, scope) : typed_input(spec, text.as_string());
    if (!value) return value;
    inputs.set(spec.name(), std::move(*value));
  }
  return inputs;
}

}  // namespace troupe::formats

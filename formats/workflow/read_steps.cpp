#include "formats/workflow/read_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "formats/text.hpp"
#include "formats/workflow/checkout.hpp"
#include "formats/workflow/reference.hpp"

namespace troupe::formats {
namespace {

constexpr auto kConcurrentStepKeys =
    std::to_array<std::string_view>({"background", "wait", "wait-all", "cancel", "parallel"});

class StepReader {
 public:
  explicit StepReader(Report& report) : report_(report) {}

  void read(const yaml::Node& node, v1::StepSpec& step) {
    step.set_line(node.line());
    if (const yaml::Node* id = node.find("id")) step.set_id(text_of(*id));
    if (const yaml::Node* shell = node.find("shell")) step.set_shell(text_of(*shell));
    if (const yaml::Node* uses = node.find("uses")) step.set_uses(text_of(*uses));
    read_template(node, "name", step, &v1::StepSpec::mutable_name);
    read_template(node, "if", step, &v1::StepSpec::mutable_condition);
    read_template(node, "env", step, &v1::StepSpec::mutable_env);
    read_template(node, "continue-on-error", step, &v1::StepSpec::mutable_continue_on_error);
    read_template(node, "timeout-minutes", step, &v1::StepSpec::mutable_timeout_minutes);
    read_template(node, "run", step, &v1::StepSpec::mutable_run);
    read_template(node, "working-directory", step, &v1::StepSpec::mutable_working_directory);
    read_template(node, "with", step, &v1::StepSpec::mutable_with);
    check(node);
  }

 private:
  void check(const yaml::Node& step) {
    // Before the step's own id is known, so that it cannot wait for itself.
    check_concurrent_keys(step);
    if (const yaml::Node* id = step.find("id")) add_id(*id);
    if (const yaml::Node* uses = step.find("uses")) check_action(*uses, step.find("with"));
    check_shell(step, report_);
    report_.refuse_key(step, "x-troupe");
  }

  void add_id(const yaml::Node& id) {
    check_id(id, report_);
    const auto [first, is_new] = id_lines_.emplace(fold_case(text_of(id)), id.line());
    if (is_new) return;
    report_.error(id, fmt::format("the step id {} is already used on line {}", in_quotes(id.text()), first->second));
  }

  void check_action(const yaml::Node& uses, const yaml::Node* with) {
    const std::string reference = text_of(uses);
    if (reference.empty() || is_expression(uses)) return;
    if (!is_action_reference(reference)) {
      report_.error(uses,
                    in_quotes(reference) + " is not an action; write owner/repository@ref, ./path or docker://image");
    } else if (!is_checkout(reference)) {
      report_.unsupported(uses, "the action " + in_quotes(reference), "of 'uses' steps, only actions/checkout runs");
    } else if (with != nullptr) {
      check_checkout_inputs(*with);
    }
  }

  void check_checkout_inputs(const yaml::Node& with) {
    if (is_expression(with)) report_.unsupported(with, "an expression for all inputs of actions/checkout");
    for (const auto& [name, value] : with.entries()) {
      if (!is_supported_checkout_input(text_of(name), text_of(value))) {
        report_.unsupported(name, "the actions/checkout input " + in_quotes(name.text()));
      }
    }
  }

  void check_concurrent_keys(const yaml::Node& step) {
    for (const auto& [key, value] : step.entries()) {
      const std::string_view name = key.text();
      if (std::ranges::count(kConcurrentStepKeys, name) == 0) continue;
      if (name != "background" || value.is_true()) report_.unsupported(key, "a '" + std::string(name) + "' step");

      if (name == "wait" || name == "cancel") check_targets(value);
      if (name == "parallel") check_parallel(value);
      if (name == "wait-all" && value.is_bool() && !value.is_true())
        report_.error(value, "'wait-all' is true or empty");
    }
  }

  void check_targets(const yaml::Node& targets) {
    for (const yaml::Node& target : one_or_more(targets)) {
      const std::string id = text_of(target);
      if (id.empty() || id_lines_.contains(fold_case(id))) continue;
      report_.error(target, "no earlier step has the id " + in_quotes(id));
    }
  }

  void check_parallel(const yaml::Node& steps) {
    for (const yaml::Node& step : steps.items()) {
      for (const std::string_view name : kConcurrentStepKeys) {
        if (const yaml::Entry* entry = step.entry(name)) {
          report_.error(entry->key, in_quotes(name) + " is not allowed inside 'parallel'");
        }
      }
      check(step);
    }
  }

  Report& report_;
  std::unordered_map<std::string, uint32_t> id_lines_;  // By folded id.
};

}  // namespace

void read_steps(const yaml::Node& steps, v1::JobBody& body, Report& report) {
  StepReader reader(report);
  for (const yaml::Node& step : steps.items()) reader.read(step, *body.add_steps());
}

}  // namespace troupe::formats

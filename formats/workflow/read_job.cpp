#include "formats/workflow/read_job.hpp"

#include <algorithm>
#include <array>

#include "formats/text.hpp"
#include "formats/workflow/parse.hpp"
#include "formats/workflow/read_steps.hpp"
#include "formats/workflow/reference.hpp"

namespace troupe::formats {
namespace {

bool names_needs(const Expression& part) {
  return part.kind == Expression::Kind::kContext && equal_ignoring_case(part.value.as_string(), "needs");
}

bool asks_status_of_jobs(const Expression& part) {
  return part.calls(Function::Family::kStatus) && !part.operands.empty();
}

bool is_runner_group(std::string_view name) {
  constexpr auto kOwners = std::to_array<std::string_view>({"org", "organization", "ent", "enterprise"});
  const auto parts = split(name, '/');
  return parts.size() == 1 || (parts.size() == 2 && std::ranges::count(kOwners, parts[0]) > 0 && !parts[1].empty());
}

void check_runs_on(const yaml::Node& runs_on, Report& report) {
  const yaml::Entry* group = runs_on.entry("group");
  if (group == nullptr) return;
  report.unsupported(group->key, "'runs-on.group'", "select workers by their labels");
  if (!is_expression(group->value) && !is_runner_group(group->value.text())) {
    report.error(group->value, "a runner group is written as name, organization/name or enterprise/name");
  }
}

void check_image(const yaml::Node& container, Report& report) {
  if (container.is_mapping() && container.find("image") == nullptr && !has_expression(container)) {
    report.error(container, "a container needs an 'image'");
  }
}

void check_workflow_call(const yaml::Node& uses, Report& report) {
  const std::string reference = text_of(uses);
  if (reference.empty() || is_expression(uses)) return;
  if (is_workflow_reference(reference)) return report.unsupported(uses, "calling a reusable workflow with 'uses'");
  report.error(uses, in_quotes(reference) + " is not a workflow; write ./path.yml or owner/repository/path.yml@ref");
}

void check_job(const yaml::Node& job, Report& report) {
  for (const std::string_view key : {"container", "services", "environment", "snapshot"}) {
    report.refuse_key(job, key);
  }
  check_concurrency(job, report);
  if (const yaml::Node* runs_on = job.find("runs-on")) check_runs_on(*runs_on, report);
  if (const yaml::Node* uses = job.find("uses")) check_workflow_call(*uses, report);
  if (const yaml::Node* container = job.find("container")) check_image(*container, report);
  if (const yaml::Node* services = job.find("services")) {
    for (const yaml::Entry& service : services->entries()) check_image(service.value, report);
  }
  const yaml::Node* condition = job.find("if");
  if (condition != nullptr && any_expression(*condition, /*is_condition=*/true, "(", asks_status_of_jobs)) {
    report.unsupported(*condition, "giving job names to success() or failure()", "test needs.<job>.result");
  }
}

void read_settings(const yaml::Node& node, v1::JobSpec& job) {
  read_template(node, "if", job, &v1::JobSpec::mutable_condition);
  read_template(node, "name", job, &v1::JobSpec::mutable_name);
  read_template(node, "runs-on", job, &v1::JobSpec::mutable_runs_on);
  read_template(node, "concurrency", job, &v1::JobSpec::mutable_concurrency);
  read_template(node, "continue-on-error", job, &v1::JobSpec::mutable_continue_on_error);
  read_template(node, "timeout-minutes", job, &v1::JobSpec::mutable_timeout_minutes);
  read_template(node, "cancel-timeout-minutes", job, &v1::JobSpec::mutable_cancel_timeout_minutes);
}

void read_body(const yaml::Node& node, v1::JobBody& body, Report& report) {
  read_template(node, "env", body, &v1::JobBody::mutable_env);
  read_template(node, "outputs", body, &v1::JobBody::mutable_outputs);
  if (const yaml::Node* run = find_run_defaults(node, report)) fill_template(*run, *body.mutable_run_defaults());
  if (const yaml::Node* steps = node.find("steps")) read_steps(*steps, body, report);
}

}  // namespace

void read_job(const yaml::Entry& entry, SecretScan secrets, ExtensionReader& extensions, v1::JobSpec& job,
              Report& report) {
  const auto& [id, node] = entry;
  check_id(id, report);
  check_job(node, report);

  read_settings(node, job);
  extensions.read(node, job, report);
  check_size(id, "this job's settings", job.ByteSizeLong(), kMaxJobSettingsBytes, report);
  read_template(node, "strategy", job, &v1::JobSpec::mutable_strategy);
  if (job.has_strategy())
    check_size(id, "this job's strategy", job.strategy().ByteSizeLong(), kMaxStrategyBytes, report);
  read_body(node, *job.mutable_body(), report);
  secrets.add(job.body());
  secrets.write_to(*job.mutable_body());
  check_size(id, "this job's steps, env and outputs", job.body().ByteSizeLong(), kMaxJobBodyBytes, report);

  job.set_id(text_of(id));
  job.set_line(id.line());
  job.set_reads_needs(any_expression(node, /*is_condition=*/false, "needs", names_needs));
  job.set_legs_read_needs(job.reads_needs() && std::ranges::any_of(node.entries(), [](const yaml::Entry& setting) {
                            const std::string_view key = setting.key.text();
                            return key != "if" && key != "strategy" &&
                                   any_expression(setting.value, /*is_condition=*/false, "needs", names_needs);
                          }));
}

}  // namespace troupe::formats

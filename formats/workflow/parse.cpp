#include "formats/workflow/parse.hpp"

#include <fmt/core.h>

#include "formats/findings.hpp"
#include "formats/text.hpp"
#include "formats/workflow/checkout.hpp"
#include "formats/workflow/job_graph.hpp"
#include "formats/workflow/leg_count.hpp"
#include "formats/workflow/matrix.hpp"
#include "formats/workflow/read_header.hpp"
#include "formats/workflow/read_job.hpp"
#include "formats/workflow/schema_check.hpp"
#include "formats/yaml/document.hpp"

namespace troupe::formats {
namespace {

// Less than the size of the node as a serialized template.
size_t least_bytes(const yaml::Node& node) {
  size_t bytes = 4 + (node.is_string() ? node.text().size() : 0);
  for (const yaml::Node& item : node.items()) bytes += least_bytes(item);
  for (const auto& [key, value] : node.entries()) bytes += least_bytes(key) + least_bytes(value);
  return bytes;
}

// Refuses a job that cannot fit before any work is spent on it. `needs` has no limit of its own.
Checked<void> check_rough_size(const yaml::Entry& job) {
  constexpr size_t kMaxJobBytes = kMaxJobBodyBytes + kMaxStrategyBytes + kMaxJobSettingsBytes;
  for (const auto& [key, value] : job.value.entries()) {
    if (key.text() == "needs" || least_bytes(value) <= kMaxJobBytes) continue;
    return std::unexpected(
        key.diagnostic(fmt::format("{} is past the limits of a job: {} KiB for its steps, and {} KiB for its strategy",
                                   in_quotes(key.text()), kMaxJobBodyBytes >> 10, kMaxStrategyBytes >> 10)));
  }
  return {};
}

// The YAML of a file that is within the limits.
Checked<yaml::Document> parse_bounded(std::string_view text) {
  if (text.size() > kMaxWorkflowBytes) {
    return std::unexpected(
        Diagnostic{1, 1, fmt::format("the file is past the limit of {} MiB", kMaxWorkflowBytes >> 20)});
  }
  auto document = yaml::Document::parse(text);
  const yaml::Node* jobs = document ? document->root().find("jobs") : nullptr;
  if (jobs == nullptr) return document;
  if (jobs->entries().size() > kMaxJobsPerRun) {
    return std::unexpected(jobs->diagnostic(fmt::format("the file is past the limit of {} jobs", kMaxJobsPerRun)));
  }
  for (const yaml::Entry& job : jobs->entries()) {
    if (auto checked = check_rough_size(job); !checked) return std::unexpected(std::move(checked.error()));
  }
  return document;
}

// Every job gets a copy of these names, so they are bounded as the copies that aliases make are.
SecretScan secrets_of_every_job(const v1::WorkflowHeader& header, const yaml::Node& jobs, Findings& errors) {
  SecretScan secrets;
  secrets.add(header.env());
  if (secrets.bytes() * jobs.entries().size() <= yaml::kMaxTextBytes) return secrets;
  errors.add({header.env().line(), header.env().column(),
              "'env' names too many secrets for so many jobs; name each in the jobs that use it"});
  return {};
}

void read_jobs(const yaml::Node& jobs, std::span<const std::string> only_jobs, v1::Workflow& workflow, Findings& errors,
               Findings& unsupported) {
  if (!jobs.is_mapping()) return;
  if (jobs.entries().empty()) errors.add(jobs.diagnostic("a workflow needs at least one job"));

  JobGraph graph(jobs, errors);
  const std::vector<bool> selected = graph.select(only_jobs);
  Findings of_other_jobs;
  LegCount legs;
  ExtensionReader extensions;
  const SecretScan secrets = secrets_of_every_job(workflow.header(), jobs, errors);
  for (size_t i = 0; i < selected.size(); ++i) {
    Report report(errors, selected[i] ? unsupported : of_other_jobs);
    v1::JobSpec& job = *workflow.add_jobs();
    read_job(jobs.entries()[i], secrets, extensions, job, report);
    legs.add(jobs.entries()[i], job, report);
    if (!selected[i]) workflow.mutable_jobs()->RemoveLast();
  }
  graph.link(selected, workflow);
  summarize_checkouts(workflow);
}

}  // namespace

ParsedWorkflow parse_workflow(std::string_view text, std::span<const std::string> only_jobs) {
  const auto document = parse_bounded(text);
  if (!document) return {.errors = {document.error()}};
  const yaml::Node& root = document->root();
  if (root.is_null()) return {.errors = {{1, 1, "the file is empty; a workflow needs 'on' and 'jobs'"}}};

  ParsedWorkflow parsed;
  Findings errors;
  Findings unsupported;
  Report report(errors, unsupported);
  check_schema(root, text, errors);
  read_header(root, *parsed.workflow.mutable_header(), report);
  if (const yaml::Node* jobs = root.find("jobs")) read_jobs(*jobs, only_jobs, parsed.workflow, errors, unsupported);

  parsed.errors = errors.list();
  parsed.unsupported = unsupported.list();
  return parsed;
}

bool looks_like_compose(std::string_view text) {
  // Spares nearly every workflow a second parse.
  if (!text.contains("services")) return false;
  const auto document = parse_bounded(text);
  if (!document) return false;
  const yaml::Node& root = document->root();
  return root.find("services") != nullptr && root.find("jobs") == nullptr && root.find("on") == nullptr;
}

}  // namespace troupe::formats

#include "formats/workflow/parse.hpp"

#include <fmt/core.h>

#include "formats/findings.hpp"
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

// The YAML of a file that is within the limits.
Checked<yaml::Document> parse_bounded(std::string_view text) {
  if (text.size() > kMaxWorkflowBytes) {
    return std::unexpected(
        Diagnostic{1, 1, fmt::format("the file is past the limit of {} MiB", kMaxWorkflowBytes >> 20)});
  }
  auto document = yaml::Document::parse(text);
  const yaml::Node* jobs = document ? document->root().find("jobs") : nullptr;
  if (jobs != nullptr && jobs->entries().size() > kMaxJobsPerRun) {
    return std::unexpected(jobs->diagnostic(fmt::format("the file is past the limit of {} jobs", kMaxJobsPerRun)));
  }
  return document;
}

void read_jobs(const yaml::Node& jobs, std::span<const std::string> only_jobs, v1::Workflow& workflow, Findings& errors,
               Findings& unsupported) {
  if (!jobs.is_mapping()) return;
  if (jobs.entries().empty()) errors.add(jobs.diagnostic("a workflow needs at least one job"));

  JobGraph graph(jobs, errors);
  const std::vector<bool> selected = graph.select(only_jobs);
  Findings not_in_the_way;
  LegCount legs;
  for (size_t i = 0; i < selected.size(); ++i) {
    Report report(errors, selected[i] ? unsupported : not_in_the_way);
    v1::JobSpec& job = *workflow.add_jobs();
    read_job(jobs.entries()[i], job, report);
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

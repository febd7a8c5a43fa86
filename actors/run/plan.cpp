#include "actors/run/plan.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "formats/text.hpp"
#include "formats/workflow/parse.hpp"
#include "formats/workflow/trigger.hpp"

namespace troupe::actors {
namespace {

using entity::Refusal;

constexpr size_t kPlanPageBytes = size_t{256} << 10;
constexpr int kPlanPageSpecs = 512;
constexpr size_t kMaxSpecBytes = size_t{3} << 20;
constexpr size_t kMaxFactsBytes = size_t{256} << 10;
constexpr size_t kMaxOriginBytes = 4096;
constexpr size_t kMaxDiagnosticsTold = 20;

std::unexpected<Refusal> invalid_submission(std::string why) {
  return std::unexpected(Refusal{Refusal::Code::invalid, std::move(why)});
}

std::string list_diagnostics(const std::string& path, const std::vector<formats::Diagnostic>& diagnostics) {
  std::string text;
  for (size_t i = 0; i < std::min(diagnostics.size(), kMaxDiagnosticsTold); ++i) {
    text.append(i == 0 ? "" : "\n").append(formats::describe(path, diagnostics[i]));
  }
  if (diagnostics.size() > kMaxDiagnosticsTold)
    text += fmt::format("\nand {} more", diagnostics.size() - kMaxDiagnosticsTold);
  return text;
}

std::expected<v1::RunFacts, Refusal> gather_facts(const v1::SubmitRequest& request, const std::string& path,
                                                  const v1::WorkflowHeader& header) {
  v1::RunFacts facts;
  facts.set_path(path);
  facts.set_workflow(header.name().empty() ? path : formats::shortened(header.name(), 256));
  facts.set_event(formats::choose_event(header, request.event(), !request.inputs().empty()));
  *facts.mutable_origin() = request.origin();
  if (request.origin().repository().empty()) facts.mutable_origin()->set_repository("local/workspace");
  *facts.mutable_vars() = request.vars();

  std::vector<std::pair<std::string, std::string>> given;
  for (const v1::Variable& input : request.inputs()) given.emplace_back(input.name(), input.value());
  const auto inputs = formats::resolve_inputs(header, facts.event(), given);
  if (!inputs) return invalid_submission(inputs.error());
  facts.set_inputs_json(formats::to_json(*inputs));

  if (facts.ByteSizeLong() > kMaxFactsBytes) return invalid_submission("inputs and vars are past the limit of 256 KiB");
  if (facts.origin().ByteSizeLong() + path.size() + facts.event().size() > kMaxOriginBytes) {
    return invalid_submission("path, event and origin are past the limit of 4 KiB");
  }
  if (facts.origin().repository().contains('\0')) return invalid_submission("the repository's name holds a zero byte");
  return facts;
}

void paginate(v1::Workflow& workflow, v1::CreateRun& order, storage::BlobStore& blobs) {
  std::optional<storage::BlobStore::Draft> blob;
  uint64_t offset = 0;
  auto& specs = *workflow.mutable_jobs();
  for (auto spec = specs.begin(); spec != specs.end();) {
    v1::PlanPage page;
    for (size_t bytes = 0; spec != specs.end() && page.specs_size() < kPlanPageSpecs; ++spec) {
      bytes += spec->ByteSizeLong();
      if (bytes > kPlanPageBytes && !page.specs().empty()) break;
      *page.add_specs() = std::move(*spec);
    }
    if (!order.has_first_page()) {
      *order.mutable_first_page() = std::move(page);
      continue;
    }
    if (!blob) blob.emplace(blobs);
    const std::string bytes = page.SerializeAsString();
    blob->append(bytes);
    order.add_page_ends(offset += bytes.size());
  }
  if (blob) order.set_more_pages(blob->finish());
}

}  // namespace

std::expected<v1::CreateRun, Refusal> plan_run(const v1::SubmitRequest& request, storage::BlobStore& blobs) {
  const std::string path = request.path().empty() ? "workflow.yml" : request.path();
  const std::vector<std::string> only_jobs(request.jobs().begin(), request.jobs().end());
  auto [workflow, errors, unsupported] = formats::parse_workflow(request.workflow(), only_jobs);
  if (!errors.empty()) return invalid_submission(list_diagnostics(path, errors));
  if (!unsupported.empty())
    return std::unexpected(Refusal{Refusal::Code::refused, list_diagnostics(path, unsupported)});

  for (const v1::JobSpec& spec : workflow.jobs()) {
    if (spec.ByteSizeLong() > kMaxSpecBytes) {
      return invalid_submission(formats::describe(path, {spec.line(), 1, "this job is past the limit of 3 MiB"}));
    }
  }
  if ((workflow.header().checks_out() || !request.origin().snapshot().empty()) &&
      !blobs.contains(request.origin().snapshot())) {
    return std::unexpected(
        Refusal{Refusal::Code::refused, "the workflow checks out, and its origin names no uploaded snapshot"});
  }
  auto facts = gather_facts(request, path, workflow.header());
  if (!facts) return std::unexpected(facts.error());

  v1::CreateRun order;
  *order.mutable_plan()->mutable_facts() = *std::move(facts);
  *order.mutable_plan()->mutable_header() = workflow.header();
  order.mutable_plan()->set_spec_count(workflow.jobs_size());
  paginate(workflow, order, blobs);
  return order;
}

void add_run_effects(entity::Effects& effects, BlobLocator locate) {
  effects.add<v1::LoadPlanPage>(
      [locate = std::move(locate)](const v1::LoadPlanPage& load,
                                   const entity::EffectCall&) -> entity::EffectResult<v1::PlanPage> {
        const auto path = locate(load.blob());
        if (!path) return std::unexpected(entity::EffectError{path.error().message});
        const storage::File blob(*path, O_RDONLY);
        return entity::parse_stored<v1::PlanPage>(blob.read(load.begin(), load.end() - load.begin()));
      });
}

}  // namespace troupe::actors

#include "cli/submission.hpp"

#include <fmt/core.h>

#include "cli/console.hpp"
#include "cli/signals.hpp"
#include "cli/snapshot/snapshot.hpp"
#include "cli/workflow_file.hpp"
#include "formats/text.hpp"
#include "formats/workflow/trigger.hpp"

namespace troupe::cli {
namespace {

using Variables = google::protobuf::RepeatedPtrField<v1::Variable>;

// Each has the form NAME=VALUE, which the command line has checked.
void add_variables(const std::vector<std::string>& assignments, Variables& variables) {
  for (const std::string& assignment : assignments) {
    const size_t equals = assignment.find('=');
    v1::Variable* variable = variables.Add();
    variable->set_name(assignment.substr(0, equals));
    variable->set_value(assignment.substr(equals + 1));
  }
}

Result<> check_inputs(const v1::WorkflowHeader& header, const v1::SubmitRequest& request) {
  std::vector<std::pair<std::string, std::string>> given;
  for (const v1::Variable& input : request.inputs()) given.emplace_back(input.name(), input.value());
  const std::string event = formats::choose_event(header, request.event(), !given.empty());
  const auto inputs = formats::resolve_inputs(header, event, given);
  if (!inputs) return fail(Exit::kUsage, inputs.error());
  return {};
}

// As GitHub names a workflow: from the top of its repository, if it is inside.
std::string path_from_root(const std::string& path, const Source& source) {
  const auto relative = std::filesystem::absolute(path).lexically_normal().lexically_relative(source.root);
  return formats::to_valid_utf8(relative.empty() || *relative.begin() == ".." ? path : relative.native());
}

}  // namespace

Result<Submission> prepare_submission(const WorkflowOptions& options) {
  WorkflowFile file = load_workflow(options.file, options.jobs);
  if (verdict_on(file) != Exit::kSuccess) {
    Console().err(render_findings(file));
    return fail(verdict_on(file), "");
  }

  v1::SubmitRequest request;
  request.set_workflow(std::move(file.text));
  request.set_event(options.event);
  request.mutable_jobs()->Add(options.jobs.begin(), options.jobs.end());
  add_variables(options.inputs, *request.mutable_inputs());
  add_variables(options.vars, *request.mutable_vars());
  if (const Result<> checked = check_inputs(file.header, request); !checked) return std::unexpected(checked.error());

  const Source source = find_source(std::filesystem::current_path());
  request.set_path(path_from_root(options.file, source));
  *request.mutable_origin() = origin_of(source);
  if (!file.header.checks_out()) return Submission{std::move(request)};

  Result<Listing> snapshot = list_snapshot(source, file.header.checkout_depth());
  if (!snapshot) return std::unexpected(snapshot.error());
  return Submission{std::move(request), std::move(*snapshot)};
}

Result<std::string> send_submission(Client& client, Submission submission) {
  if (submission.snapshot) {
    const auto digest = client.upload_snapshot([&](const Client::ByteSink& sink) {
      return write_archive(*submission.snapshot,
                           [&](std::string_view bytes) { return !stop_requested() && sink(bytes); });
    });
    if (!digest) return digest;
    submission.request.mutable_origin()->set_snapshot(*digest);
  }
  return client.submit(std::move(submission.request));
}

}  // namespace troupe::cli

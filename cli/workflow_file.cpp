#include "cli/workflow_file.hpp"

#include "cli/file.hpp"
#include "cli/view/text.hpp"
#include "formats/workflow/parse.hpp"

namespace troupe::cli {
namespace {

std::string diagnostic_lines(const std::string& path, const std::vector<formats::Diagnostic>& diagnostics) {
  std::string lines;
  for (const formats::Diagnostic& diagnostic : diagnostics) {
    lines += printable(diagnostic.line == 0 ? diagnostic.message : formats::describe(path, diagnostic)) + '\n';
  }
  return lines;
}

}  // namespace

WorkflowFile load_workflow(const std::string& path, std::span<const std::string> only_jobs) {
  auto text = read_file(path, formats::kMaxWorkflowBytes);
  if (!text) return {.path = path, .errors = {{.message = text.error()}}};

  formats::ParsedWorkflow parsed = formats::parse_workflow(*text, only_jobs);
  if (!parsed.errors.empty() && formats::looks_like_compose(*text)) {
    return {.path = path, .unsupported = {{1, 1, "this is a Compose file, and those are not supported yet"}}};
  }
  return {path, std::move(*text), parsed.workflow.header(), std::move(parsed.errors), std::move(parsed.unsupported)};
}

Exit verdict_on(const WorkflowFile& file) {
  if (!file.errors.empty()) return Exit::kUsage;
  return file.unsupported.empty() ? Exit::kSuccess : Exit::kFailed;
}

std::string render_findings(const WorkflowFile& file) {
  std::string errors = diagnostic_lines(file.path, file.errors);
  if (file.unsupported.empty()) return errors;
  return errors + (errors.empty() ? "" : "\n") + "Valid syntax that Troupe cannot run:\n" +
         diagnostic_lines(file.path, file.unsupported);
}

}  // namespace troupe::cli

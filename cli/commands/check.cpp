// check and eval, which need no node.

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/file.hpp"
#include "cli/view/json.hpp"
#include "cli/view/text.hpp"
#include "cli/workflow_file.hpp"
#include "formats/expression/expression.hpp"
#include "formats/settings/settings.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kMaxContextsBytes = 64 << 20;

Json json_diagnostics(const std::vector<formats::Diagnostic>& diagnostics) {
  Json::Array items;
  for (const auto& [line, column, message] : diagnostics) {
    items.push_back(json_object({{"line", json_number(line)}, {"column", json_number(column)}, {"message", message}}));
  }
  return items;
}

Json json_findings(const WorkflowFile& file) {
  const char* if_valid = file.unsupported.empty() ? "ok" : "unsupported";
  return json_object({{"path", file.path},
                      {"status", file.errors.empty() ? if_valid : "invalid"},
                      {"errors", json_diagnostics(file.errors)},
                      {"unsupported", json_diagnostics(file.unsupported)}});
}

// The findings of a workflow, a Compose file or a node config, whichever the file is.
WorkflowFile examine(const std::string& path) {
  WorkflowFile file = load_workflow(path);
  if (file.errors.empty() || !formats::looks_like_node_config(file.text)) return file;
  const auto config = formats::parse_node_config(file.text);
  return {.path = path, .errors = config ? std::vector<formats::Diagnostic>() : config.error()};
}

Result<Json::Object> load_contexts(const std::string& path) {
  if (path.empty()) return {};
  const auto text = read_file(path, kMaxContextsBytes);
  if (!text) return fail(Exit::kUsage, text.error());
  const auto contexts = formats::parse_json(*text);
  if (!contexts) return fail(Exit::kUsage, fmt::format("{}: {}", path, contexts.error()));
  if (contexts->is_object()) return contexts->as_object();
  return fail(Exit::kUsage,
              fmt::format("{}: the contexts must be an object, not {}", path, formats::describe(contexts->kind())));
}

}  // namespace

Exit check_files(const GlobalOptions& global, const std::vector<std::string>& paths) {
  Console console;
  Exit worst = Exit::kSuccess;
  Json::Array files;
  for (const std::string& path : paths) {
    const WorkflowFile file = examine(path);
    worst = std::max(worst, verdict_on(file));
    if (global.json) {
      files.push_back(json_findings(file));
    } else if (verdict_on(file) == Exit::kSuccess) {
      console.out(fmt::format("{}: {}\n", printable(path), console.out_palette().paint(Colour::kGreen, "ok")));
    } else {
      console.err(render_findings(file));
    }
  }
  if (global.json) console.out(json_line(json_object({{"files", std::move(files)}})));
  const Result<> printed = console.flush_checked();
  return printed ? worst : std::max(worst, report(printed.error(), console));
}

Exit evaluate(const EvalOptions& options) {
  Result<Json::Object> contexts = load_contexts(options.contexts_file);
  if (!contexts) return report(contexts.error());
  const auto value = formats::evaluate_expression(options.expression, {.contexts = std::move(*contexts)});
  if (!value) return report({Exit::kUsage, value.error()});
  return print_result(json_line(*value));
}

}  // namespace troupe::cli

#include "actors/attempt/step_process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "formats/text.hpp"
#include "formats/workflow/checkout.hpp"
#include "formats/workflow/evaluate.hpp"
#include "formats/workflow/shell.hpp"

namespace troupe::actors {
namespace {

using Prepared = std::expected<void, std::string>;

// Until its index knows the new files' times, git's plumbing takes them all for changed.
constexpr std::string_view kUnpackScript =
    "tar -xf - --no-same-owner --warning=no-timestamp\n"
    "if [ -d .git ] && command -v git >/dev/null; then git update-index -q --refresh; fi";

std::string_view first_line(std::string_view text) {
  text = formats::trimmed(text);
  return formats::trimmed(text.substr(0, text.find('\n')));
}

const std::string& as_written(const v1::Template& source) {
  return source.has_interpolated() ? source.interpolated() : source.text();
}

void add_file(v1::ProcessStart& start, std::string name, std::string content, bool collect) {
  v1::SandboxFile& file = *start.add_files();
  file.set_name(std::move(name));
  file.set_content(std::move(content));
  file.set_collect(collect);
}

void add_note(v1::ProcessStart& start, std::string text) {
  if (!text.ends_with('\n')) text += '\n';
  add_record(*start.mutable_preamble(), v1::LogRecord::NOTE, start.operation(), std::move(text));
}

Prepared prepare_script(const JobContext& job, const formats::Scope& scope, v1::ProcessStart& start) {
  const v1::StepSpec& step = job.step(start.operation());
  const auto script = formats::evaluate_text(step.run(), scope);
  if (!script) return std::unexpected(job.describe(script.error()));
  const auto directory = formats::evaluate_text(step.working_directory(), scope);
  if (!directory) return std::unexpected(job.describe(directory.error()));

  const std::string name = JobContext::step_file(start.operation(), "script");
  const auto shell =
      formats::shell_command(step.shell().empty() ? job.run_default("shell") : step.shell(), job.file_path(name));
  if (!shell) return std::unexpected(shell.error());

  start.mutable_arguments()->Add(shell->arguments.begin(), shell->arguments.end());
  const std::string relative = directory->empty() ? job.run_default("working-directory") : *directory;
  start.set_directory(relative.empty() ? job.workspace()
                                       : (std::filesystem::path(job.workspace()) / relative).string());
  add_file(start, name + shell->extension, shell->prologue + *script + shell->epilogue, false);
  for (const std::string_view kind : kStepFiles) {
    add_file(start, JobContext::step_file(start.operation(), kind), "", kind != "state");
  }
  add_note(start, *script);
  return {};
}

// The snapshot is unpacked by the job's own user, so it can do nothing that a script could not.
Prepared prepare_checkout(const JobContext& job, const formats::Scope& scope, const storage::BlobStore& blobs,
                          v1::ProcessStart& start) {
  const auto given = formats::evaluate_variables(job.step(start.operation()).with(), scope);
  if (!given) return std::unexpected(job.describe(given.error()));
  Environment inputs;
  for (const auto& [name, value] : *given) inputs[formats::fold_case(name)] = formats::trimmed(value);

  const std::string directory = (std::filesystem::path(job.workspace()) / inputs["path"]).lexically_normal();
  if (!(directory + '/').starts_with(job.workspace() + '/')) {
    return std::unexpected("the checkout path is outside the workspace");
  }
  const bool cleans = !formats::equal_ignoring_case(inputs["clean"], "false");
  start.add_arguments("sh");
  start.add_arguments("-ec");
  start.add_arguments(fmt::format("{}\n{}", cleans ? "find . -mindepth 1 -delete" : "rm -rf .git", kUnpackScript));
  start.add_make_directories(directory);
  start.set_directory(directory);
  start.set_input_path(blobs.path(job.assignment().run().origin().snapshot()));
  add_note(start, "Unpack the submitted work tree into " + directory);
  return {};
}

}  // namespace

void add_record(v1::LogWrite& write, v1::LogRecord::Kind kind, uint32_t step, std::string text) {
  v1::LogRecord& record = *write.add_records();
  record.set_kind(kind);
  record.set_operation(step);
  record.set_text(std::move(text));
}

std::string written_step_name(const v1::StepSpec& step) {
  if (!as_written(step.name()).empty()) return as_written(step.name());
  return fmt::format("Run {}", first_line(step.uses().empty() ? as_written(step.run()) : step.uses()));
}

std::expected<std::string, std::string> step_name(const JobContext& job, uint32_t number, const formats::Scope& scope) {
  auto name = formats::evaluate_text(job.step(number).name(), scope);
  if (!name) return std::unexpected(job.describe(name.error()));
  return name->empty() ? written_step_name(job.step(number)) : *std::move(name);
}

std::expected<v1::ProcessStart, std::string> step_process(const JobContext& job, uint32_t number,
                                                          const formats::Scope& scope, const Variables& step_env,
                                                          const storage::BlobStore& blobs) {
  const v1::StepSpec& step = job.step(number);
  v1::ProcessStart start;
  start.set_operation(number);
  if (!job.ran_a_process()) {
    start.add_make_directories(job.workspace());
    start.add_make_directories(JobContext::tool_cache(job.sandbox()));
    // Mode 0700 is cheaper, but would end up in what is packed from a checked-out tree.
    start.set_private_directories(
        std::ranges::all_of(job.assignment().body().steps(), &std::string::empty, &v1::StepSpec::uses));
    add_file(start, std::string(JobContext::kEventFile), job.event_json(), false);
  }

  const auto timeout = formats::evaluate_minutes(step.timeout_minutes(), scope);
  if (!timeout) return std::unexpected(job.describe(timeout.error()));
  if (*timeout) start.set_timeout_ms(std::max<int64_t>((*timeout)->count(), 1));
  for (const auto& [name, value] : job.environment(number, step_env))
    start.add_environment(fmt::format("{}={}", name, value));

  const Prepared prepared = formats::is_checkout(step.uses()) ? prepare_checkout(job, scope, blobs, start)
                                                              : prepare_script(job, scope, start);
  if (!prepared) return std::unexpected(prepared.error());
  return start;
}

}  // namespace troupe::actors

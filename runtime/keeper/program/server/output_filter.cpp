#include "runtime/keeper/program/server/output_filter.hpp"

#include "runtime/keeper/program/results.hpp"
#include "runtime/keeper/workflow_command.hpp"

namespace troupe::keeper {
namespace {

constexpr int kMaxAnnotationsPerLevel = 10;
constexpr std::size_t kMaxAnnotationBytes = 64 << 10;
constexpr std::size_t kMaxKeptBytes = 4 << 20;
constexpr std::size_t kCommandOverheadBytes = 64;
constexpr std::size_t kMaxMaskBytes = 128 << 10;
constexpr std::size_t kMaxMaskFormBytes = 2 << 20;

bool is_annotation(std::string_view name) { return name == "error" || name == "warning" || name == "notice"; }

bool changes_job(std::string_view name) {
  return name == "add-mask" || name == "set-output" || name == "set-env" || name == "add-path";
}

std::string_view line_break_of(std::string_view line) {
  if (line.ends_with("\r\n")) return "\r\n";
  return line.ends_with('\n') ? "\n" : "";
}

}  // namespace

OutputFilter::OutputFilter(std::uint32_t operation, SecretSet& secrets, LogWriter& log)
    : operation_(operation), secrets_(secrets), log_(log) {}

void OutputFilter::feed(std::string_view bytes) {
  sorter_.feed(bytes);
  log_.flush();
}

void OutputFilter::flush() {
  sorter_.flush();
  log_masked(v1::LogRecord::OUTPUT, {}, true);
  log_.flush();
}

void OutputFilter::hand_over(v1::ProcessResult& result) {
  result.mutable_commands()->Swap(kept_->mutable_commands());
  add_error(result, kept_->error());
  kept_.reset();
}

void OutputFilter::on_text(std::string_view text) { log_masked(v1::LogRecord::OUTPUT, text, false); }

void OutputFilter::on_marked_line(std::string_view line, bool whole) {
  auto command = parse_workflow_command(line);
  if (!command || !obey(*command)) return on_text(line);

  log_masked(v1::LogRecord::OUTPUT, {}, true);
  if (command->name() == "add-mask") {
    add_mask(*command, line, whole);
  } else if (whole) {
    log_masked(v1::LogRecord::COMMAND, line, true);
  } else {
    on_text(line);
  }
  keep_for_node(std::move(*command), whole);
}

// Whether the line counts as a command, given `stop-commands`.
bool OutputFilter::obey(const v1::WorkflowCommand& command) {
  if (resume_token_) {
    if (command.name() != *resume_token_) return false;
    resume_token_.reset();
    return true;
  }
  if (command.name() == "stop-commands") {
    std::string token = ascii_lower_case(command.value());
    if (!token.empty() && token != "pause-logging" && !is_workflow_command(token)) {
      resume_token_ = std::move(token);
    } else if (kept_) {
      add_error(*kept_, "the token of stop-commands is empty or easy to guess; use a random one");
    }
  }
  return is_workflow_command(command.name());
}

void OutputFilter::add_mask(const v1::WorkflowCommand& command, std::string_view line, bool whole) {
  log_.append(v1::LogRecord::COMMAND, operation_, std::string("::add-mask::***").append(line_break_of(line)));
  const std::string& secret = command.value();
  if (whole && secret.size() <= kMaxMaskBytes && secrets_.add(secret, kMaxMaskFormBytes)) return;
  // Output that cannot be masked is not kept.
  log_.cut(operation_, "The job has more to mask than the limit allows.");
  if (kept_) add_error(*kept_, "add-mask went past the limit of 128 KiB a secret, or 2 MiB a job with encoded forms");
}

void OutputFilter::keep_for_node(v1::WorkflowCommand command, bool whole) {
  if (!kept_) return;
  const std::string& name = command.name();
  if (is_annotation(name)) {
    int& count = annotation_counts_[name];
    if (count == kMaxAnnotationsPerLevel || command.ByteSizeLong() > kMaxAnnotationBytes) return;
    ++count;
  } else if (changes_job(name)) {
    if (!whole) return add_error(*kept_, "a " + name + " command is longer than the limit of 1 MiB");
    kept_bytes_ += command.ByteSizeLong() + kCommandOverheadBytes * (1 + command.properties_size());
    if (kept_bytes_ > kMaxKeptBytes) return add_error(*kept_, "the step's workflow commands exceed the limit of 4 MiB");
  } else {
    return;
  }
  *kept_->add_commands() = std::move(command);
}

void OutputFilter::log_masked(v1::LogRecord::Kind kind, std::string_view text, bool flush) {
  if (log_.is_cut()) return;
  if (secrets_.empty()) return log_.append(kind, operation_, text);
  // One buffer serves every job, as they share a thread.
  static std::string masked;
  masked.clear();
  stream_.feed(text, masked);
  if (flush) stream_.flush(masked);
  log_.append(kind, operation_, masked);
}

}  // namespace troupe::keeper

#include "formats/workflow/reading.hpp"

#include <fmt/core.h>

#include "formats/expression/lexer.hpp"
#include "formats/text.hpp"
#include "formats/workflow/shell.hpp"

namespace troupe::formats {

void Report::error(Diagnostic diagnostic) {
  if (!errors_.has_one_at(diagnostic)) errors_.add(std::move(diagnostic));
}

void Report::unsupported(const yaml::Node& at, std::string_view feature, std::string_view advice) {
  unsupported_.add(
      at.diagnostic(fmt::format("{} is not supported yet{}{}", feature, advice.empty() ? "" : "; ", advice)));
}

void Report::refuse_key(const yaml::Node& mapping, std::string_view key) {
  if (const yaml::Entry* entry = mapping.entry(key)) unsupported(entry->key, in_quotes(key));
}

const yaml::Node* find_run_defaults(const yaml::Node& owner, Report& report) {
  const yaml::Node* defaults = owner.find("defaults");
  const yaml::Node* run = defaults != nullptr ? defaults->find("run") : nullptr;
  if (run != nullptr) check_shell(*run, report);
  return run;
}

void check_concurrency(const yaml::Node& owner, Report& report) {
  const yaml::Node* concurrency = owner.find("concurrency");
  if (concurrency == nullptr) return;
  const yaml::Node* queue = concurrency->find("queue");
  const yaml::Node* cancels = concurrency->find("cancel-in-progress");
  if (queue != nullptr && queue->text() == "max" && cancels != nullptr && cancels->is_true()) {
    report.error(*queue, "'queue: max' cannot be used together with 'cancel-in-progress: true'");
  }
}

void check_shell(const yaml::Node& owner, Report& report) {
  const yaml::Node* shell = owner.find("shell");
  if (shell != nullptr && is_windows_shell(shell->text())) {
    report.unsupported(*shell, "the Windows shell " + in_quotes(shell->text()), "use bash, sh, python or pwsh");
  }
}

void check_id(const yaml::Node& id, Report& report) {
  constexpr size_t kMaxIdLength = 99;
  const std::string text = text_of(id);
  if (text.empty() || is_expression(id)) return;
  if (!is_identifier(text) || text.size() > kMaxIdLength) {
    report.error(id,
                 fmt::format("invalid id {}: an id starts with a letter or '_', and has at most {} letters, digits, "
                             "'-' and '_'",
                             in_quotes(text), kMaxIdLength));
  } else if (text.starts_with("__")) {
    report.error(id, fmt::format("invalid id {}: ids that start with '__' are reserved", in_quotes(text)));
  }
}

void check_size(const yaml::Node& at, std::string_view part, size_t bytes, size_t max_bytes, Report& report) {
  if (bytes <= max_bytes) return;
  report.error(at, fmt::format("the size of {} is past the limit of {} KiB", part, max_bytes >> 10));
}

}  // namespace troupe::formats

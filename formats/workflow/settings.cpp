// What the values of a job's keys mean. An expression can yield anything, so each is checked again here.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "formats/label.hpp"
#include "formats/spelling.hpp"
#include "formats/text.hpp"
#include "formats/workflow/evaluate.hpp"
#include "formats/workflow/matrix.hpp"
#include "formats/workflow/matrix_plan.hpp"

namespace troupe::formats {
namespace {

constexpr size_t kMaxGroupCharacters = 400;
constexpr double kMaxMinutes = 100.0 * 365 * 24 * 60;

// A value with the template that is to blame for it.
class Setting {
 public:
  Setting(Value value, const v1::Template& source) : value_(std::move(value)), source_(source) {}

  const Value& value() const { return value_; }

  // Null or empty, as a missing property or an unset output is.
  bool is_unset() const { return value_.is_null() || (value_.is_string() && value_.as_string().empty()); }

  Setting member(std::string_view key) const {
    const Value* found = value_.find(key);
    return {found != nullptr ? *found : Value(), source_of(key)};
  }

  std::unexpected<Diagnostic> error(std::string message) const {
    return std::unexpected(Diagnostic{source_.line(), source_.column(), std::move(message)});
  }

  // Never shows the value, which may be a secret.
  std::unexpected<Diagnostic> is_not(std::string_view wanted) const {
    return error(fmt::format("expected {}, but got {}", wanted, describe(value_.kind())));
  }

  Checked<void> has_only(std::initializer_list<std::string_view> keys) const {
    if (!value_.is_object()) return is_not("a mapping");
    for (const auto& [key, unused] : value_.as_object()) {
      if (std::ranges::count(keys, key) == 0)
        return member(key).error("unknown key " + in_quotes(key) + suggestion(key, keys));
    }
    return {};
  }

  Checked<std::string> text() const {
    if (!value_.is_primitive()) return is_not("text (toJSON makes text of any value)");
    return to_text(value_);
  }

  Checked<bool> flag(bool fallback) const {
    if (is_unset()) return fallback;
    const std::string word = fold_case(to_text(value_));
    if (word != "true" && word != "false") return is_not("true or false");
    return word == "true";
  }

  // 0 if unset.
  Checked<double> amount() const {
    const double number = to_number(value_);
    if (value_.is_bool() || std::isnan(number)) return is_not("a number");
    if (number < 0) return error("expected a number that is not negative");
    return number;
  }

 private:
  const v1::Template& source_of(std::string_view key) const {
    for (const v1::Template::Entry& entry : source_.mapping().entries()) {
      if (entry.key().has_text() && entry.key().text() == key) return entry.value();
    }
    return source_;
  }

  Value value_;
  const v1::Template& source_;
};

template <class Read>
auto read_setting(const v1::Template& source, const Scope& scope, Read read) -> std::invoke_result_t<Read, Setting> {
  Checked<Value> value = evaluate(source, scope);
  if (!value) return std::unexpected(std::move(value.error()));
  return read(Setting(std::move(*value), source));
}

Checked<std::optional<std::chrono::milliseconds>> minutes_of(const Setting& setting) {
  const auto minutes = setting.amount();
  if (!minutes) return std::unexpected(minutes.error());
  if (*minutes == 0) return std::nullopt;
  const std::chrono::duration<double, std::chrono::minutes::period> exact(std::min(*minutes, kMaxMinutes));
  return std::max(std::chrono::round<std::chrono::milliseconds>(exact), std::chrono::milliseconds(1));
}

Checked<std::vector<std::pair<std::string, std::string>>> variables_of(const Setting& setting) {
  std::vector<std::pair<std::string, std::string>> variables;
  if (setting.value().is_null()) return variables;
  if (!setting.value().is_object()) return setting.is_not("a mapping");
  for (const auto& [name, value] : setting.value().as_object()) {
    if (name.empty()) return setting.error("a name in this mapping is empty");
    if (!value.is_primitive()) return std::unexpected(setting.member(name).text().error());
    variables.emplace_back(name, to_text(value));
  }
  return variables;
}

Checked<std::vector<std::string>> listed_labels(const Setting& setting) {
  std::span<const Value> written(&setting.value(), 1);
  if (setting.value().is_array()) written = setting.value().as_array();
  if (written.empty() || written.size() > kMaxLabels) {
    return setting.error(fmt::format("'runs-on' needs from 1 to {} labels", kMaxLabels));
  }

  std::vector<std::string> labels;
  for (const Value& value : written) {
    const std::string label = to_text(value);
    if (!value.is_primitive() || label.empty() || label.size() > kMaxLabelBytes) {
      return setting.error(fmt::format("each label of 'runs-on' must be text of 1 to {} bytes", kMaxLabelBytes));
    }
    labels.push_back(fold_case(to_valid_utf8(label)));
  }
  std::ranges::sort(labels);
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  return labels;
}

Checked<std::vector<std::string>> labels_of(const Setting& setting) {
  if (!setting.value().is_object()) return listed_labels(setting);
  if (!setting.member("group").is_unset()) return setting.error("'runs-on.group' is not supported yet");
  if (auto checked = setting.has_only({"labels", "group"}); !checked) return std::unexpected(checked.error());
  return listed_labels(setting.member("labels"));
}

Checked<std::optional<Concurrency>> concurrency_in(const Setting& group, bool cancel_in_progress, bool queue_max) {
  const auto name = group.text();
  if (!name) return std::unexpected(name.error());
  if (name->empty()) return std::nullopt;
  std::string valid = to_valid_utf8(*name);
  if (count_characters(valid) > kMaxGroupCharacters) {
    return group.error(fmt::format("a concurrency group may have at most {} characters", kMaxGroupCharacters));
  }
  return Concurrency{std::move(valid), cancel_in_progress, queue_max};
}

Checked<std::optional<Concurrency>> concurrency_of(const Setting& setting) {
  if (!setting.value().is_object()) return concurrency_in(setting, false, false);
  const auto checked = setting.has_only({"group", "cancel-in-progress", "queue"});
  if (!checked) return std::unexpected(checked.error());
  const auto cancels = setting.member("cancel-in-progress").flag(false);
  if (!cancels) return std::unexpected(cancels.error());

  const Setting queue = setting.member("queue");
  const std::string mode = to_text(queue.value());
  if (!mode.empty() && mode != "single" && mode != "max") return queue.error("'queue' is 'single' or 'max'");
  if (mode == "max" && *cancels)
    return queue.error("'queue: max' cannot be used together with 'cancel-in-progress: true'");
  return concurrency_in(setting.member("group"), *cancels, mode == "max");
}

Checked<v1::Strategy> strategy_of(const Setting& setting) {
  if (!setting.value().is_null()) {
    const auto checked = setting.has_only({"matrix", "fail-fast", "max-parallel"});
    if (!checked) return std::unexpected(checked.error());
  }
  const auto fail_fast = setting.member("fail-fast").flag(true);
  if (!fail_fast) return std::unexpected(fail_fast.error());
  const auto max_parallel = setting.member("max-parallel").amount();
  if (!max_parallel) return std::unexpected(max_parallel.error());

  v1::Strategy strategy;
  strategy.set_fail_fast(*fail_fast);
  strategy.set_max_parallel(static_cast<uint32_t>(std::min<double>(*max_parallel, kMaxJobsPerRun)));
  strategy.set_total(1);
  if (setting.value().find("matrix") == nullptr) return strategy;

  const Setting matrix = setting.member("matrix");
  const auto planned = plan_matrix(matrix.value(), strategy);
  if (!planned) return matrix.member(planned.error().key).error(planned.error().message);
  return strategy;
}

}  // namespace

Checked<std::string> evaluate_text(const v1::Template& source, const Scope& scope) {
  return read_setting(source, scope, [](const Setting& setting) { return setting.text(); });
}

Checked<bool> evaluate_flag(const v1::Template& source, const Scope& scope, bool fallback) {
  return read_setting(source, scope, [fallback](const Setting& setting) { return setting.flag(fallback); });
}

Checked<std::optional<std::chrono::milliseconds>> evaluate_minutes(const v1::Template& source, const Scope& scope) {
  return read_setting(source, scope, minutes_of);
}

Checked<std::vector<std::pair<std::string, std::string>>> evaluate_variables(const v1::Template& source,
                                                                             const Scope& scope) {
  return read_setting(source, scope, variables_of);
}

Checked<std::vector<std::string>> evaluate_labels(const v1::Template& source, const Scope& scope) {
  return read_setting(source, scope, labels_of);
}

Checked<std::optional<Concurrency>> evaluate_concurrency(const v1::Template& source, const Scope& scope) {
  return read_setting(source, scope, concurrency_of);
}

Checked<v1::Strategy> evaluate_strategy(const v1::Template& source, const Scope& scope) {
  return read_setting(source, scope, strategy_of);
}

}  // namespace troupe::formats

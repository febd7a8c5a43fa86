#include "formats/workflow/read_extension.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <array>
#include <cmath>

#include "formats/label.hpp"
#include "formats/spelling.hpp"
#include "formats/text.hpp"

namespace troupe::formats {
namespace {

constexpr auto kExtensionKeys = std::to_array<std::string_view>({"retry", "exclude"});
constexpr int64_t kMaxRegexBytes = 64 << 10;

void read_retry(const yaml::Node& node, v1::JobSpec& job, Report& report) {
  const yaml::Node* times = node.is_mapping() ? node.find("times") : &node;
  if (times == nullptr || !times->is_number()) return;
  const double count = times->number();
  if (count < 0 || count > kMaxRetries || count != std::floor(count)) {
    return report.error(*times, fmt::format("the number of retries is a whole number from 0 to {}", kMaxRetries));
  }

  v1::Retry& retry = *job.mutable_retry();
  retry.set_times(static_cast<uint32_t>(count));
  const yaml::Node* on = node.find("on");
  if (on == nullptr) return retry.set_on_loss(true);
  if (one_or_more(*on).empty()) report.error(*on, "'on' names no cause; add 'loss' or 'failure'");
  for (const yaml::Node& cause : one_or_more(*on)) {
    if (text_of(cause) == "loss") retry.set_on_loss(true);
    if (text_of(cause) == "failure") retry.set_on_failure(true);
  }
}

std::string pattern_of_glob(std::string_view glob) {
  constexpr std::string_view kSpecial = R"(\.+()|[]{}^$)";
  std::string pattern;
  for (const char byte : fold_case(glob)) {
    if (byte == '*' || byte == '?') {
      pattern += byte == '*' ? ".*" : ".";
    } else {
      pattern.append(kSpecial.contains(byte) ? "\\" : "").push_back(byte);
    }
  }
  return pattern;
}

// A regex may match anywhere in a label. It is compiled alone as well, since "a)(b" is valid only inside a group.
std::expected<std::string, std::string> pattern_of_regex(const std::string& regex) {
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(kMaxRegexBytes);
  std::string pattern = ".*(?i:" + regex + ").*";
  for (const std::string& text : {regex, pattern}) {
    const RE2 compiled(text, options);
    if (!compiled.ok()) return std::unexpected("invalid regular expression: " + to_valid_utf8(compiled.error()));
  }
  return pattern;
}

}  // namespace

void ExtensionReader::read(const yaml::Node& job_node, v1::JobSpec& job, Report& report) {
  const yaml::Node* extension = job_node.find("x-troupe");
  if (extension == nullptr) return;
  for (const auto& [key, value] : extension->entries()) {
    if (key.text() == "retry") {
      read_retry(value, job, report);
    } else if (key.text() == "exclude") {
      read_exclusions(value, job, report);
    } else {
      const auto nearest = nearest_name(key.text(), kExtensionKeys);
      report.unsupported(key, in_quotes("x-troupe." + std::string(key.text())),
                         nearest ? "did you mean " + in_quotes(*nearest) + "?" : "");
    }
  }
}

void ExtensionReader::read_exclusions(const yaml::Node& exclude, v1::JobSpec& job, Report& report) {
  if (exclude.items().size() > kMaxExclusions) {
    return report.error(exclude, fmt::format("'exclude' is past the limit of {} items", kMaxExclusions));
  }
  for (const yaml::Node& item : one_or_more(exclude)) {
    const std::string exclusion = text_of(item);
    if (exclusion.empty() || is_expression(item)) continue;
    if (Pattern pattern = pattern_of(exclusion)) {
      job.add_exclusions(std::move(*pattern));
    } else {
      report.error(item, std::move(pattern.error()));
    }
  }
}

ExtensionReader::Pattern ExtensionReader::pattern_of(const std::string& exclusion) {
  if (exclusion.size() > kMaxLabelBytes) {
    return std::unexpected(fmt::format("an exclusion has at most {} bytes", kMaxLabelBytes));
  }
  if (!exclusion.starts_with('/')) return pattern_of_glob(exclusion);
  if (exclusion.size() < 3 || !exclusion.ends_with('/')) {
    return std::unexpected("a regular expression stands between two slashes, without flags, as in /^gpu-/");
  }
  if (const auto known = regexes_.find(exclusion); known != regexes_.end()) return known->second;
  if (regexes_.size() == kMaxExclusionRegexes) {
    return std::unexpected(
        fmt::format("the file is past the limit of {} different regular expressions", kMaxExclusionRegexes));
  }
  return regexes_.emplace(exclusion, pattern_of_regex(exclusion.substr(1, exclusion.size() - 2))).first->second;
}

}  // namespace troupe::formats

#include "formats/workflow/checkout.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "formats/expression/interpolation.hpp"
#include "formats/number.hpp"
#include "formats/text.hpp"
#include "proto/workflow.pb.h"

namespace troupe::formats {
namespace {

constexpr auto kSupportedCheckoutInputs = std::to_array<std::string_view>({
    "path",
    "fetch-depth",
    "fetch-tags",
    "clean",
    "token",
    "persist-credentials",
    "show-progress",
    "set-safe-directory",
});

// The other inputs are harmless at their defaults.
constexpr auto kCheckoutDefaults = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ref", ""},
    {"submodules", "false"},
    {"lfs", "false"},
    {"filter", ""},
    {"sparse-checkout", ""},
    {"sparse-checkout-cone-mode", "true"},
    {"ssh-key", ""},
    {"ssh-known-hosts", ""},
    {"ssh-strict", "true"},
    {"ssh-user", "git"},
    {"github-server-url", ""},
});

constexpr uint32_t kAllHistory = std::numeric_limits<uint32_t>::max();

// Only a literal number can promise that less than all history will do.
uint32_t commits_wanted(const v1::StepSpec& step) {
  for (const v1::Template::Entry& input : step.with().mapping().entries()) {
    if (!equal_ignoring_case(input.key().text(), "fetch-depth")) continue;
    const v1::Template& value = input.value();
    const double depth = value.has_number() ? value.number() : parse_number(value.text()).value_or(0);
    return depth >= 1 && depth < kAllHistory ? static_cast<uint32_t>(depth) : kAllHistory;
  }
  return 1;
}

}  // namespace

bool is_checkout(std::string_view uses) {
  constexpr std::string_view kPrefix = "actions/checkout@";
  return equal_ignoring_case(uses.substr(0, kPrefix.size()), kPrefix);
}

bool is_supported_checkout_input(std::string_view name, std::string_view value) {
  const std::string folded_name = fold_case(name);
  const std::string folded_value = fold_case(value);
  if (folded_name == "repository") return sole_expression(folded_value) == "github.repository";
  return std::ranges::count(kSupportedCheckoutInputs, folded_name) > 0 ||
         std::ranges::count(kCheckoutDefaults,
                            std::pair<std::string_view, std::string_view>(folded_name, folded_value)) > 0;
}

void summarize_checkouts(v1::Workflow& workflow) {
  uint32_t commits = 0;
  for (const v1::JobSpec& job : workflow.jobs()) {
    for (const v1::StepSpec& step : job.body().steps()) {
      if (is_checkout(step.uses())) commits = std::max(commits, commits_wanted(step));
    }
  }
  workflow.mutable_header()->set_checks_out(commits > 0);
  workflow.mutable_header()->set_checkout_depth(commits == kAllHistory ? 0 : commits);
}

}  // namespace troupe::formats

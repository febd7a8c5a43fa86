#include "formats/workflow/reference.hpp"

#include <optional>

#include "formats/text.hpp"

namespace troupe::formats {
namespace {

bool is_local_reference(std::string_view uses) {
  return uses.starts_with("./") || uses.starts_with(".\\") || uses.starts_with("$/");
}

// What comes before `@ref`, if it has enough segments.
std::optional<std::string_view> remote_path(std::string_view uses, size_t min_segments) {
  const auto halves = split(uses, '@');
  if (halves.size() != 2 || halves[1].empty()) return std::nullopt;
  auto segments = split(halves[0], '/');
  std::erase(segments, "");
  if (segments.size() < min_segments) return std::nullopt;
  return halves[0];
}

}  // namespace

bool is_action_reference(std::string_view uses) {
  return uses.starts_with("docker://") || is_local_reference(uses) || remote_path(uses, 2);
}

bool is_workflow_reference(std::string_view uses) {
  const std::string_view path = is_local_reference(uses) ? uses : remote_path(uses, 3).value_or("");
  return path.ends_with(".yml") || path.ends_with(".yaml");
}

}  // namespace troupe::formats

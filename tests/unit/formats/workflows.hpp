// Short ways to write a workflow and to ask about it.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <string_view>
#include <vector>

#include "formats/expression/expression.hpp"
#include "formats/workflow/parse.hpp"

namespace troupe::formats {

// One "LINE:COLUMN: message" to a line.
inline std::string listed(const std::vector<Diagnostic>& diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    text += (text.empty() ? "" : "\n") + describe("", diagnostic).substr(1);
  }
  return text;
}

inline std::string errors_in(std::string_view text) { return listed(parse_workflow(text).errors); }

// A workflow whose one job has `setting` on line 5, from column 5.
inline std::string with_setting(std::string_view setting) {
  return "on: push\njobs:\n  build:\n    runs-on: linux\n    " + std::string(setting) + "\n";
}

// A workflow whose one step is on line 6, from column 9.
inline std::string with_step(std::string_view step) { return with_setting("steps:\n      - " + std::string(step)); }

inline v1::Workflow valid_workflow(std::string_view text) {
  ParsedWorkflow parsed = parse_workflow(text);
  REQUIRE(listed(parsed.errors) == "");
  return std::move(parsed.workflow);
}

inline v1::JobSpec job_with(std::string_view setting) { return valid_workflow(with_setting(setting)).jobs(0); }

inline Scope scope_of(std::string_view contexts_json) {
  return {.contexts = parse_json(contexts_json).value().as_object()};
}

}  // namespace troupe::formats

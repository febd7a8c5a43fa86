#include "formats/workflow/trigger.hpp"

#include "workflows.hpp"

namespace troupe::formats {
namespace {

v1::WorkflowHeader header_on(const std::string& on) {
  return valid_workflow("jobs: {a: {runs-on: linux}}\non: " + on).header();
}

std::string inputs_from(const std::vector<std::pair<std::string, std::string>>& given,
                        std::string_view event = "workflow_dispatch") {
  const auto inputs = resolve_inputs(header_on(R"(
  workflow_dispatch:
    inputs:
      who: {required: true}
      dry: {type: boolean}
      count: {type: number, default: 3}
      level: {type: choice, options: [low, high], default: low}
)"),
                                     event, given);
  return inputs ? to_json(*inputs) : inputs.error();
}

TEST_CASE("the event is the one asked, else dispatch for inputs, else push, else the first") {
  CHECK(choose_event(header_on("push"), "release", true) == "release");
  CHECK(choose_event(header_on("push"), "", true) == "workflow_dispatch");
  CHECK(choose_event(header_on("[fork, push]"), "", false) == "push");
  CHECK(choose_event(header_on("[fork, gollum]"), "", false) == "fork");
}

TEST_CASE("inputs are typed and take their defaults") {
  CHECK(inputs_from({{"WHO", "1"}}) == R"({"who":"1","dry":false,"count":3,"level":"low"})");
  CHECK(inputs_from({{"who", "a"}, {"dry", "True"}, {"count", "0.5"}, {"level", "high"}}) ==
        R"({"who":"a","dry":true,"count":0.5,"level":"high"})");
  CHECK(inputs_from({}, "push") == "{}");
}

TEST_CASE("a bad input is refused by name") {
  CHECK(inputs_from({}) == "the input 'who' is required; give it with --input");
  CHECK(inputs_from({{"woh", "a"}}) == "unknown input 'woh'; did you mean 'who'?");
  CHECK(inputs_from({{"who", "a"}, {"dry", "yes"}}) == "the input 'dry' cannot be 'yes'; expected true or false");
  CHECK(inputs_from({{"who", "a"}, {"count", ""}}) == "the input 'count' cannot be ''; expected a number");
  CHECK(inputs_from({{"who", "a"}, {"level", "mid"}}) ==
        "the input 'level' cannot be 'mid'; expected one of: low, high");
  CHECK(inputs_from({{"who", "a"}}, "push") == "unknown input 'who'; the workflow declares no inputs for 'push'");
}

}  // namespace
}  // namespace troupe::formats

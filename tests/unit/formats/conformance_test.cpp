// Public test data, from the folder that TROUPE_CASES names.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "formats/expression/evaluator.hpp"
#include "formats/expression/lexer.hpp"
#include "workflows.hpp"

namespace troupe::formats {
namespace {

const char* cases_folder() { return std::getenv("TROUPE_CASES"); }

// The stage at which an expression fails.
std::string stage_of_error(const std::string& text, const Scope& scope) {
  if (!tokenize(text)) return "lexing";
  const auto expression = parse_expression(text);
  return expression && !Evaluator(scope).evaluate(*expression) ? "evaluation" : "parsing";
}

void check_workflow_cases(std::string_view verdict) {
  size_t count = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(std::filesystem::path(cases_folder()) / "workflows" / verdict)) {
    std::stringstream text;
    text << std::ifstream(file.path()).rdbuf();
    const std::string errors = errors_in(text.str());
    INFO(file.path().filename().string(), "\n", errors);
    CHECK(errors.empty() == (verdict == "valid"));
    ++count;
  }
  CHECK(count > 0);
}

TEST_CASE("expressions agree with GitHub's test data" * doctest::skip(cases_folder() == nullptr)) {
  std::ifstream lines(std::filesystem::path(cases_folder()) / "expressions.jsonl");
  size_t count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    INFO(line);
    const Value test = parse_json(line).value();
    const std::string& text = test.find("expr")->as_string();
    const Scope scope{.contexts = test.find("contexts")->as_object()};
    const auto result = evaluate_expression(text, scope);
    if (const Value* error = test.find("error")) {
      CHECK((result ? "no error" : stage_of_error(text, scope)) == error->as_string());
    } else {
      CHECK((result ? to_json(*result) : result.error()) == to_json(*test.find("value")));
    }
  }
  CHECK(count > 0);
}

TEST_CASE("workflows that GitHub accepts have no errors" * doctest::skip(cases_folder() == nullptr)) {
  check_workflow_cases("valid");
}

TEST_CASE("workflows that GitHub refuses have errors" * doctest::skip(cases_folder() == nullptr)) {
  check_workflow_cases("invalid");
}

}  // namespace
}  // namespace troupe::formats

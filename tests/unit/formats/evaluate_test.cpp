#include "formats/workflow/evaluate.hpp"

#include "workflows.hpp"

namespace troupe::formats {
namespace {

using namespace std::chrono_literals;
using Variables = std::vector<std::pair<std::string, std::string>>;

Scope sample_scope() {
  return scope_of(R"({"vars": {"n": 2, "yes": "true", "list": ["B", "a"], "map": {"x": 1}, "word": "hello"}})");
}

template <class T>
std::string error_of(const Checked<T>& result) {
  return result ? "" : listed({result.error()});
}

bool holds(const std::string& condition, bool succeeded) {
  const Scope scope{.success = succeeded, .failure = !succeeded};
  return evaluate_condition(job_with("if: " + condition).condition(), scope).value();
}

TEST_CASE("an absent template gives the default") {
  const v1::Template absent;
  CHECK(evaluate(absent, {}).value().is_null());
  CHECK(evaluate_condition(absent, {}).value());
  CHECK_FALSE(evaluate_condition(absent, {.success = false}).value());
  CHECK(evaluate_text(absent, {}).value().empty());
  CHECK(evaluate_flag(absent, {}, true).value());
  CHECK_FALSE(evaluate_minutes(absent, {}).value().has_value());
  CHECK(evaluate_variables(absent, {}).value().empty());
  CHECK_FALSE(evaluate_concurrency(absent, {}).value().has_value());
  CHECK(evaluate_strategy(absent, {}).value().total() == 1);
}

TEST_CASE("only a whole expression keeps its type") {
  const auto value = [](const std::string& text) {
    return to_json(evaluate(job_with("name: " + text).name(), sample_scope()).value());
  };
  CHECK(value("${{ vars.n }}") == "2");
  CHECK(value("${{ vars.n }}${{ vars.list }} ${{ '}}' }}") == R"("2Array }}")");
  CHECK(value("${{ '${{ vars.n }}' }}") == R"("${{ vars.n }}")");
}

TEST_CASE("a condition needs success unless it calls a status function") {
  CHECK(holds("1 == 1", true));
  CHECK_FALSE(holds("1 == 1", false));
  CHECK_FALSE(holds("true", false));
  CHECK_FALSE(holds("'false'", true));
  CHECK_FALSE(holds("contains('always()', 'a')", false));
  CHECK(holds("Always()", false));
  CHECK(holds("${{ !cancelled() }}", false));
  CHECK_FALSE(holds("failure()", true));
  CHECK(holds("''", true));
}

TEST_CASE("a condition that cannot be evaluated gives its position") {
  CHECK(error_of(evaluate_condition(job_with("if: fromJSON(vars.none)").condition(), sample_scope())) ==
        "5:9: in expression 'fromJSON(vars.none)': fromJSON got empty text; check that its source is set");
}

TEST_CASE("variables are text, with computed and inserted keys") {
  const auto variables = [](const std::string& env) {
    return evaluate_variables(job_with("env: " + env).body().env(), sample_scope());
  };
  CHECK(variables("{b: 1.10, a: , '${{ vars.word }}': true, '${{ insert }}': '${{ vars.map }}'}").value() ==
        Variables{{"b", "1.1"}, {"a", ""}, {"hello", "true"}, {"x", "1"}});
  CHECK(variables("${{ vars.map }}").value() == Variables{{"x", "1"}});
  CHECK(error_of(variables("{X: 1, '${{ insert }}': '${{ vars.map }}'}")) == "5:17: this gives a duplicate key");
  CHECK(error_of(variables("{a: '${{ vars.map }}'}")).starts_with("5:14: expected text"));
  CHECK(error_of(variables("${{ vars.word }}")) == "5:10: expected a mapping, but got a string");
}

TEST_CASE("flags and minutes take what an expression spells") {
  const auto flag = [](const std::string& text) {
    return evaluate_flag(job_with("continue-on-error: " + text).continue_on_error(), sample_scope(), false);
  };
  const auto minutes = [](const std::string& text) {
    return evaluate_minutes(job_with("timeout-minutes: " + text).timeout_minutes(), sample_scope());
  };
  CHECK(flag("${{ vars.yes }}").value());
  CHECK_FALSE(flag("${{ vars.none }}").value());
  CHECK(error_of(flag("${{ vars.word }}")) == "5:24: expected true or false, but got a string");
  CHECK((minutes("0.05").value() == 3s));
  CHECK((minutes("${{ vars.n }}").value() == 2min));
  CHECK((minutes(".inf").value() > 24h));
  CHECK(error_of(minutes("-1")) == "5:22: expected a number that is not negative");
}

TEST_CASE("labels are folded, sorted and unique") {
  const auto labels = [](const std::string& text) {
    return evaluate_labels(valid_workflow("on: push\njobs:\n  a:\n    runs-on: " + text).jobs(0).runs_on(),
                           sample_scope());
  };
  CHECK(labels("[b, '${{ vars.list }}']").value() == std::vector<std::string>{"a", "b"});
  CHECK(labels("{labels: Linux}").value() == std::vector<std::string>{"linux"});
  CHECK(error_of(labels("${{ vars.none }}")).starts_with("4:14: each label"));
  CHECK(error_of(labels("[]")).starts_with("4:14: 'runs-on' needs from 1"));
}

TEST_CASE("concurrency is a group or a mapping, and no group means none") {
  const auto concurrency = [](const std::string& text) {
    return evaluate_concurrency(job_with("concurrency: " + text).concurrency(), sample_scope()).value();
  };
  CHECK(concurrency("ci-${{ vars.n }}").value().group == "ci-2");
  CHECK(concurrency("{group: a, cancel-in-progress: '${{ vars.n == 2 }}'}").value().cancel_in_progress);
  CHECK(concurrency("{group: a, queue: max}").value().queue_max);
  CHECK_FALSE(concurrency("${{ vars.none }}").has_value());
}

}  // namespace
}  // namespace troupe::formats

#include <algorithm>
#include <random>

#include "formats/text.hpp"
#include "workflows.hpp"

namespace troupe::formats {
namespace {

constexpr std::string_view kPipeline = R"(name: Büild
on:
  push:
    branches: [main]
  schedule:
    - cron: '*/15 3-5,7 * jan-jun MON'
env: &env
  LEVEL: 1
jobs:
  lint:
    runs-on: linux
    container: alpine
    steps:
      - uses: actions/checkout@v4
  build:
    runs-on: [linux, x64]
    env: *env
    strategy:
      matrix:
        cc: [gcc, clang]
        exclude: [{cc: gcc}]
    steps:
      - id: make
        if: github.ref == 'needs'
        run: make CC=${{ matrix.cc }}
  test:
    needs: [build, BUILD]
    runs-on: linux
    steps:
      - if: needs.build.result == 'success'
        run: make test
)";

std::vector<uint32_t> indexes(const google::protobuf::RepeatedField<uint32_t>& field) {
  return {field.begin(), field.end()};
}

std::string unsupported_in(std::string_view text) {
  const ParsedWorkflow parsed = parse_workflow(text);
  REQUIRE(listed(parsed.errors) == "");
  return listed(parsed.unsupported);
}

std::string with_events(std::string_view on) { return "on: " + std::string(on) + "\njobs: {a: {runs-on: linux}}"; }

TEST_CASE("a workflow becomes its header and linked jobs") {
  const v1::Workflow workflow = valid_workflow(kPipeline);
  CHECK(workflow.header().name() == "Büild");
  CHECK(workflow.header().events(1) == "schedule");
  CHECK(workflow.header().checks_out());
  REQUIRE(workflow.jobs_size() == 3);
  const v1::JobSpec& build = workflow.jobs(1);
  CHECK(build.line() == 15);
  CHECK(build.body().env().mapping().entries(0).value().number() == 1);
  CHECK(build.body().steps(0).run().interpolated() == "make CC=${{ matrix.cc }}");
  CHECK(indexes(build.dependants()) == std::vector<uint32_t>{2});
  CHECK(indexes(workflow.jobs(2).needs()) == std::vector<uint32_t>{1});
  CHECK_FALSE(build.reads_needs());
  CHECK(workflow.jobs(2).reads_needs());
}

TEST_CASE("choosing a job keeps what it needs and forgets the rest") {
  const ParsedWorkflow parsed = parse_workflow(kPipeline, std::vector<std::string>{"test"});
  REQUIRE(parsed.workflow.jobs_size() == 2);
  CHECK(parsed.workflow.jobs(0).id() == "build");
  CHECK(indexes(parsed.workflow.jobs(1).needs()) == std::vector<uint32_t>{0});
  CHECK(parsed.unsupported.empty());
  CHECK_FALSE(parsed.workflow.header().checks_out());
  CHECK(listed(parse_workflow(kPipeline, std::vector<std::string>{"tset"}).errors) ==
        "10:3: unknown job 'tset'; did you mean 'test'?");
}

TEST_CASE("every error is reported once, in the order of the file") {
  CHECK(errors_in(R"(on: psuh
jobs:
  a:
    needs: nobody
    runs_on: linux
    steps:
      - runn: make
      - run: make
        with: {}
      - name: nothing
    timeout-minutes: soon
)") == R"(1:5: unknown value 'psuh' for 'on'; did you mean 'push'?
4:12: unknown job 'nobody'; expected one of: a
5:5: unknown key 'runs_on'; did you mean 'runs-on'?
7:9: unknown key 'runn'; did you mean 'run'?
9:9: 'with' cannot be used together with 'run'
10:9: a step needs 'run' or 'uses'
11:22: expected a number in 'timeout-minutes', but found the text 'soon')");
}

TEST_CASE("repeated keys and merge keys are refused") {
  CHECK(errors_in(with_setting("env: {a: 1, A: 2}")) == "5:17: duplicate key 'A'; it is already defined on line 5");
  CHECK(errors_in(with_setting("<<: {name: a}")).starts_with("5:5: GitHub Actions has no merge keys"));
  CHECK(errors_in("# nothing") == "1:1: the file is empty; a workflow needs 'on' and 'jobs'");
}

TEST_CASE("each key allows only its own contexts and functions") {
  CHECK(errors_in(with_setting("if: matrix.os")) ==
        "5:9: in expression 'matrix.os': the context 'matrix' is not available here; expected one of: github, inputs, "
        "vars, needs");
  CHECK(errors_in(with_setting("name: ${{ hashFiles('a') }}")).ends_with("hashFiles is available only in steps"));
  CHECK(errors_in(with_step("run: ${{ always() }}")).ends_with("always() works only in 'if'"));
  CHECK(errors_in(with_step("{run: a, shell: '${{ matrix.shell }}'}")) == "6:25: an expression is not allowed here");
  CHECK(errors_in(with_step("{run: a, shell: \"${{ 'bash' }}\"}")) == "");
}

TEST_CASE("an error in a script points at its expression") {
  CHECK(errors_in(with_step("run: |\n          one\n          é ${{ secret.a }} ${{ env.b }}")) ==
        "8:13: in expression 'secret.a': unknown context 'secret'; did you mean 'secrets'?");
}

TEST_CASE("a cycle of needs is spelled out") {
  CHECK(errors_in(
            "on: push\njobs:\n  a: {runs-on: x, needs: b}\n  b: {runs-on: x, needs: a}\n  c: {runs-on: x, needs: a}") ==
        "4:26: 'needs' makes a cycle: 'b' needs 'a' needs 'b'");
}

TEST_CASE("ids, references, schedules and inputs are checked") {
  CHECK(errors_in(with_step("{id: 1st, run: a}")).starts_with("6:14: invalid id '1st'"));
  CHECK(errors_in(with_step("{id: a, run: a}\n      - {id: A, run: a}")) ==
        "7:14: the step id 'A' is already used on line 6");
  CHECK(errors_in(with_step("uses: actions/checkout")).starts_with("6:15: 'actions/checkout' is not an action"));
  CHECK(errors_in(with_step("wait: later")) == "6:15: no earlier step has the id 'later'");
  CHECK(errors_in(with_events("{schedule: [cron: '0 24 * * *']}"))
            .ends_with("'24' is not a valid cron hour, which is from 0 to 23"));
  CHECK(errors_in(with_events("{schedule: [cron: '@daily']}")).contains("five fields"));
  CHECK(errors_in(with_events("{workflow_dispatch: {inputs: {a: {type: choice}}}}"))
            .contains("needs a list of 'options'"));
  CHECK(errors_in(with_events("repository_dispatch")) == "");
}

TEST_CASE("what cannot run yet is listed apart, by feature") {
  CHECK(unsupported_in(kPipeline) == "12:5: 'container' is not supported yet");
  CHECK(unsupported_in(with_step("uses: a/b@v1")).starts_with("6:15: the action 'a/b@v1' is not supported yet"));
  CHECK(unsupported_in(with_step("{run: a, shell: cmd}")).contains("the Windows shell 'cmd'"));
  CHECK(unsupported_in(with_step("{run: a, background: true}")).contains("a 'background' step"));
  CHECK(unsupported_in(with_step("{run: a, x-troupe: {b: c}}")).contains("'x-troupe'"));
  CHECK(unsupported_in(with_setting("if: success('a')")).contains("job names"));
  CHECK(unsupported_in("on: push\njobs: {a: {uses: ./b.yml}}").contains("reusable workflow"));
  CHECK(unsupported_in(with_setting("permissions: read-all")) == "");
}

TEST_CASE("checkout takes the inputs that it can honour") {
  const auto checkout = [](const std::string& inputs) {
    return with_step("{uses: Actions/Checkout@v4, with: " + inputs + "}");
  };
  const auto depth = [&](const std::string& inputs) {
    return valid_workflow(checkout(inputs)).header().checkout_depth();
  };
  CHECK(unsupported_in(checkout("{path: a, submodules: false}")) == "");
  CHECK(unsupported_in(checkout("{submodules: true}")) ==
        "6:44: the actions/checkout input 'submodules' is not supported yet");
  CHECK(depth("{}") == 1);
  CHECK(depth("{fetch-depth: '20'}") == 20);
  CHECK(depth("{fetch-depth: 0}") == 0);
  CHECK(depth("{fetch-depth: '${{ vars.DEPTH }}'}") == 0);
}

TEST_CASE("a part past its limit is refused") {
  CHECK(errors_in(std::string(kMaxWorkflowBytes + 1, ' ')) == "1:1: the file is past the limit of 32 MiB");
  CHECK(errors_in(with_step("run: " + std::string(2 * kMaxStrategyBytes, 'a')))
            .starts_with("5:5: 'steps' is past the limits"));
  CHECK(errors_in(with_step("run: " + std::string(kMaxJobBodyBytes, 'a'))).ends_with("past the limit of 512 KiB"));
  CHECK(errors_in(with_setting("name: " + std::string(kMaxJobSettingsBytes, 'a')))
            .ends_with("past the limit of 128 KiB"));
}

TEST_CASE("the deepest workflow still survives Protobuf") {
  std::string value = "x";
  for (int level = 0; level < 24; ++level) value.insert(0, "{a: ").append("}");
  v1::Workflow copy;
  CHECK(copy.ParseFromString(
      valid_workflow(with_setting("strategy: {matrix: {v: [" + value + "]}}")).SerializeAsString()));
  CHECK(errors_in(with_setting("strategy: {matrix: {v: [[" + value + "]]}}")).contains("nested deeper"));
}

TEST_CASE("a chain of 100,000 jobs is linked without recursion") {
  std::string text = "on: push\njobs:\n";
  for (int job = 1; job < 100'000; ++job) {
    text += "  j" + std::to_string(job) + ": {runs-on: x, needs: j" + std::to_string(job + 1) + "}\n";
  }
  const ParsedWorkflow parsed = parse_workflow(text + "  j100000: {runs-on: x}\n", std::vector<std::string>{"j2"});
  CHECK(parsed.errors.empty());
  CHECK(parsed.workflow.jobs_size() == 99'999);
}

TEST_CASE("a flood of errors is cut, and says so") {
  std::string text = with_setting("name: a");
  for (int key = 0; key < 1500; ++key) text += "    unknown" + std::to_string(key) + ": 1\n";
  const auto errors = parse_workflow(text).errors;
  CHECK(errors.size() == 1001);
  CHECK(listed({errors.back()}) == "1006:5: more follow; only the first 1000 are listed");
}

TEST_CASE("a Compose file is told from a workflow") {
  CHECK(looks_like_compose("services: {web: {image: nginx}}"));
  CHECK_FALSE(looks_like_compose(with_setting("services: {db: postgres}")));
  CHECK_FALSE(looks_like_compose("services: ["));
}

TEST_CASE("a damaged workflow gives ordered, readable errors or a whole result") {
  std::mt19937 random(4);
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text(kPipeline);
    for (auto edits = 1 + random() % 2; edits > 0; --edits) {
      const std::string piece = text.substr(random() % text.size(), random() % 12);
      text.replace(random() % text.size(), random() % 12, piece);
    }
    INFO(text);
    const ParsedWorkflow parsed = parse_workflow(text);
    const std::string errors = listed(parsed.errors);
    REQUIRE(std::ranges::is_sorted(parsed.errors));
    REQUIRE(to_valid_utf8(errors) == errors);
    if (!errors.empty()) continue;
    REQUIRE(v1::Workflow().ParseFromString(parsed.workflow.SerializeAsString()));
    ++accepted;
  }
  CHECK(accepted > 50);
}

}  // namespace
}  // namespace troupe::formats

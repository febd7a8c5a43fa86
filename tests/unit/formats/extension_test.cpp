#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "workflows.hpp"

namespace troupe::formats {
namespace {

std::string retry_of(const std::string& written) {
  return job_with("x-troupe: {retry: " + written + "}").retry().ShortDebugString();
}

bool excludes(const std::string& written, const std::string& label) {
  const v1::JobSpec job = job_with("x-troupe: {exclude: " + written + "}");
  return std::ranges::any_of(job.exclusions(),
                             [&](const std::string& pattern) { return RE2::FullMatch(label, pattern); });
}

std::string extension_errors(const std::string& entry) { return errors_in(with_setting("x-troupe: {" + entry + "}")); }

std::string secrets_of(const v1::JobSpec& job) {
  const v1::SecretNames& secrets = job.body().secrets();
  return fmt::format("{}{}", fmt::join(secrets.names(), " "), secrets.all() ? "*" : "");
}

std::string secrets_in_script(const std::string& script) {
  return secrets_of(valid_workflow(with_step("run: " + script)).jobs(0));
}

TEST_CASE("a retry covers loss unless it names its causes") {
  CHECK_FALSE(job_with("name: a").has_retry());
  CHECK(retry_of("2") == "times: 2 on_loss: true");
  CHECK(retry_of("{times: 10}") == "times: 10 on_loss: true");
  CHECK(retry_of("{times: 1, on: failure}") == "times: 1 on_failure: true");
  CHECK(retry_of("{times: 1, on: [loss, failure]}") == "times: 1 on_loss: true on_failure: true");
}

TEST_CASE("a retry is refused unless it is a small whole number with known causes") {
  for (const std::string times : {"11", "-1", "1.5", ".nan", ".inf"}) {
    CHECK(extension_errors("retry: " + times) == "5:23: the number of retries is a whole number from 0 to 10");
  }
  CHECK(extension_errors("retry: {on: loss}").contains("lacks the required key 'times'"));
  CHECK(extension_errors("retry: {times: 1, on: [los]}").ends_with("did you mean 'loss'?"));
  CHECK(extension_errors("retry: {times: 1, on: []}").contains("names no cause"));
  CHECK(extension_errors("retry: '${{ vars.N }}'") == "5:23: an expression is not allowed here");
}

TEST_CASE("other keys of a job's x-troupe are refused by name") {
  CHECK(listed(parse_workflow(with_setting("x-troupe: {runs-on-all: a, retyr: 1}")).unsupported) ==
        "5:16: 'x-troupe.runs-on-all' is not supported yet\n"
        "5:32: 'x-troupe.retyr' is not supported yet; did you mean 'retry'?");
}

TEST_CASE("an exclusion is a label, a glob or a regex, case aside") {
  CHECK(excludes("GPU", "gpu"));
  CHECK_FALSE(excludes("gpu", "gpu-1"));
  CHECK(excludes("'c++(1.0)[a]\\'", "c++(1.0)[a]\\"));
  CHECK_FALSE(excludes("a.c", "abc"));
  CHECK(excludes("[arm, 'Gpu-*']", "gpu-large"));
  CHECK(excludes("'B?RO'", "büro"));
  CHECK_FALSE(excludes("'gpu-?'", "gpu-12"));
  CHECK(excludes("'/RACK-\\D|x/'", "old-rack-b"));
  CHECK_FALSE(excludes("'/RACK-\\D/'", "rack-1"));
  CHECK_FALSE(excludes("'/^rack$/'", "old-rack"));
}

TEST_CASE("exclusions are checked and bounded") {
  CHECK(extension_errors("exclude: '/a)(b/'").starts_with("5:25: invalid regular expression"));
  CHECK(extension_errors("exclude: '/\\pL{500}/'").contains("too large"));
  CHECK(extension_errors("exclude: /gpu/i").contains("between two slashes"));
  CHECK(extension_errors("exclude: " + std::string(257, 'a')).contains("at most 256 bytes"));
  CHECK(extension_errors(fmt::format("exclude: [{}]", fmt::join(std::vector(33, 'a'), ","))).contains("32 items"));

  std::string text = "on: push\njobs:\n";
  for (int job = 0; job <= 1000; ++job)
    text += fmt::format("  j{0}: {{runs-on: a, x-troupe: {{exclude: /{0}/}}}}\n", job);
  CHECK(errors_in(text) == "1003:43: the file is past the limit of 1000 different regular expressions");
}

TEST_CASE("a job names its own secrets and those of the workflow's env") {
  const v1::Workflow workflow = valid_workflow(R"(on: push
env: {A: '${{ secrets.shared }}'}
jobs:
  one:
    runs-on: linux
    env: {B: "${{ Secrets['b'] || secrets.SHARED }}", if: secrets}
    outputs: {c: '${{ secrets.c }}'}
    steps:
      - name: ${{ secrets.d }}
        env: {'${{ secrets.e }}': 1}
        run: echo secrets.no ${{ 'secrets.no' }} ${{ vars.secrets }} ${{ format('{0}', secrets.f) }}
      - uses: actions/checkout@v4
        with: {token: '${{ secrets.g }}'}
  two:
    runs-on: linux
)");
  CHECK(secrets_of(workflow.jobs(0)) == "B C D E F G SHARED");
  CHECK(secrets_of(workflow.jobs(1)) == "SHARED");
  CHECK_FALSE(job_with("name: secrets").body().has_secrets());
}

TEST_CASE("a computed name or the whole context asks for every secret") {
  CHECK(secrets_in_script("${{ toJSON(secrets) }}") == "*");
  CHECK(secrets_in_script("${{ join(secrets.*) }}") == "*");
  CHECK(secrets_in_script("${{ secrets[secrets.which] }}") == "WHICH*");
}

TEST_CASE("the workflow's secrets are not copied into jobs without bound") {
  std::string text = "on: push\nenv:\n";
  for (int name = 0; name < 1500; ++name) text += fmt::format("  V{0}: ${{{{ secrets.S{0} }}}}\n", name);
  text += "jobs:\n";
  for (int job = 0; job < 1500; ++job) text += fmt::format("  j{}: {{runs-on: a}}\n", job);
  CHECK(errors_in(text).starts_with("3:3: 'env' names too many secrets"));
}

}  // namespace
}  // namespace troupe::formats

#include <sys/resource.h>

#include <algorithm>
#include <random>

#include "rig.hpp"
#include "runtime/keeper/program/server/line_sorter.hpp"

namespace troupe::keeper::test {
namespace {

struct BracketedLines final : LineSorter::Listener {
  void on_text(std::string_view text) override { out += text; }
  void on_marked_line(std::string_view line, bool /*whole*/) override { out += "[" + std::string(line) + "]"; }
  std::string out;
};

std::string bracket_naively(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::string line(text.substr(0, std::min(text.find('\n'), text.size()) + 1));
    const bool marked = line.substr(std::min(line.find_first_not_of(' '), line.size())).starts_with("::");
    out += marked ? "[" + line + "]" : line;
    text.remove_prefix(line.size());
  }
  return out;
}

std::size_t count_records(const Job& job, v1::LogRecord::Kind kind) {
  return std::ranges::count(job.records(), kind, &Record::kind);
}

}  // namespace

TEST_CASE("a record's header round-trips, and short or foreign bytes are no header") {
  std::string log;
  append_record(log, v1::LogRecord::STEP, 0x01020304, 0x0A0B0C0D0E0F, "hi");
  CHECK(log == std::string("\xA1\x02\x04\x03\x02\x01\x0F\x0E\x0D\x0C\x0B\x0A\x02\0\0\0hi", 18));
  CHECK(decode_header(log)->operation == 0x01020304);
  CHECK(decode_header(log)->unix_ms == 0x0A0B0C0D0E0F);
  CHECK_FALSE(decode_header(log.substr(0, kRecordHeaderBytes - 1)));
  CHECK_FALSE(decode_header(std::string(kRecordHeaderBytes, '\0')));

  log.clear();
  append_record(log, v1::LogRecord::NOTE, 1, 1, std::string(kMaxRecordTextBytes + 1, 'x'));
  CHECK(log.size() == 2 * kRecordHeaderBytes + kMaxRecordTextBytes + 1);
}

TEST_CASE("the same lines are taken for commands however the output is split") {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    std::string text(random() % 80, ' ');
    for (char& c : text) c = "::: a\n"[random() % 6];

    BracketedLines lines;
    LineSorter sorter(lines);
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + random() % (1 + seed % 40));
      sorter.feed(piece);
      rest.remove_prefix(piece.size());
    }
    sorter.flush();
    REQUIRE_MESSAGE(lines.out == bracket_naively(text), seed);
  }
}

TEST_CASE("standard output and error keep their order, also when opened again") {
  Rig rig(each_isolation());
  CHECK(Job(rig).output_of("echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 4 >/dev/stderr; printf 5") ==
        "1\n2\n3\n4\n5");
}

TEST_CASE("binary output and a 10 MB line pass through masking") {
  Rig rig(Isolation::none);
  Job job(rig);
  job.add_mask("xxxxxxxxxxxxxxxy");
  const std::string binary = job.output_of("head -c 300000 /dev/urandom | tee random");
  CHECK((binary == content_of(job.host_path("random"))));
  for (const std::string start : {"", "::debug::"}) {
    const std::string line =
        job.output_of("printf '" + start + "'; head -c 10M /dev/zero | tr '\\0' x; echo y; echo z");
    CHECK((line == start + std::string((10 << 20) - 15, 'x') + "***\nz\n"));
  }
}

TEST_CASE("jobs that print without a newline and exit at once all have their text") {
  Rig rig(Isolation::namespaces);
  for (int i = 0; i < 200; ++i) {
    Job job(rig);
    REQUIRE(job.output_of("printf " + job.name) == job.name);
    job.remove();
  }
}

TEST_CASE("add-mask takes effect from the next byte and is stored without its value") {
  Rig rig(Isolation::none);
  Job job(rig);
  CHECK(job.output_of(
            R"(printf 'hunter2\n  ::add-mask::hunter2\r\nhunter2\n::error::hunter2\nhun'; sleep .05; echo ter2)") ==
        "hunter2\n::add-mask::***\r\n***\n::error::***\n***\n");
  CHECK(count_records(job, v1::LogRecord::COMMAND) == 2);
  CHECK(job.output_of("echo -n hunter2 | base64") == "***\n");
}

TEST_CASE("a token is masked in base64 that is wrapped") {
  Rig rig(Isolation::none);
  Job job(rig);
  const std::string token = "ghs_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKL";
  job.add_mask(token);
  for (const char* columns : {"64", "76"}) {
    const std::string shown = job.output_of("printf x-access-token:" + token + " | base64 -w " + columns);
    CHECK(shown.starts_with("eC1hY2Nlc3MtdG9rZW46***"));
    CHECK_MESSAGE(shown.size() <= 44, shown);
  }
}

TEST_CASE("keys fit the limit of add-mask, which counts every form of a secret") {
  Rig rig(Isolation::none);
  Job job(rig);
  const auto add_key = [&](const std::string& bytes, const std::string& separator) {
    return job
        .run("echo \"::add-mask::{%0A key: $(head -c " + bytes + " /dev/urandom | base64 -w 64 | sed 's/$/" +
             separator + "/' | tr -d '\\n')%0A}\"")
        .error();
  };
  CHECK(add_key("2400", "%0A").empty());
  CHECK(add_key("7500", R"(\\n)").empty());
  CHECK(add_key("7500", R"(\\n)").empty());
  CHECK(add_key("72000", "%0A").contains("2 MiB"));
}

TEST_CASE("commands are parsed and unescaped as by GitHub's runner") {
  Rig rig(Isolation::none);
  Job job(rig);
  const std::string lines =
      "::Warning file=a%3Ab%2Cc,,line=,title=x=y ::one%0Atwo%250A%3A::z\r\n"
      "::group::g\n::unknown::u\nx ::error::no\n::error\n::set-output name=n::last";
  const v1::ProcessResult result = job.run("printf %s '" + lines + "'");
  CHECK(job.output() == lines);
  CHECK(count_records(job, v1::LogRecord::COMMAND) == 3);
  REQUIRE(result.commands_size() == 2);
  const v1::WorkflowCommand& warning = result.commands(0);
  CHECK(warning.name() == "warning");
  CHECK(warning.value() == "one\ntwo%0A%3A::z");
  REQUIRE(warning.properties_size() == 2);
  CHECK(warning.properties(0).value() == "a:b,c");
  CHECK(warning.properties(1).value() == "x=y");
  CHECK(result.commands(1).value() == "last");
}

TEST_CASE("stop-commands makes commands plain text until its token") {
  Rig rig(Isolation::none);
  Job job(rig);
  const auto result = job.run("echo ::stop-commands::T0k; echo ::error::a; echo ::t0k::; echo ::error::b");
  REQUIRE(result.commands_size() == 1);
  CHECK(result.commands(0).value() == "b");
  CHECK(job.run("echo ::stop-commands::").error().contains("stop-commands"));
}

TEST_CASE("commands past their limits are dropped or reported") {
  Rig rig(Isolation::none);
  Job job(rig);
  const auto annotated = job.run("for i in {1..30}; do echo ::error::$i; echo ::notice::$i; done");
  CHECK(annotated.commands_size() == 20);
  CHECK(annotated.error().empty());
  CHECK(job.run("printf '::set-output name=a::%02000000d\n' 1").error().contains("1 MiB"));
  CHECK(job.run("printf '::set-output name=a::%0900000d\n' 1 2 3 4 5").error().contains("4 MiB"));
}

TEST_CASE("a secret too large to mask cuts the log instead of showing") {
  Rig rig(Isolation::none);
  Job job(rig);
  CHECK(job.run("printf '::add-mask::%02000000d\n' 1; echo more").error().contains("add-mask"));
  CHECK(job.output() == "::add-mask::***");
  CHECK(count_records(job, v1::LogRecord::CUT) == 1);
}

TEST_CASE("at its limit the log is cut once, and commands and Troupe's records go on") {
  Rig rig(Isolation::none, [](Settings& settings) { settings.log_limit_bytes = 100'000; });
  Job job(rig);
  const auto result = job.run("yes | head -c 5M; echo ::set-output name=a::b");
  CHECK(result.commands_size() == 1);

  v1::KeeperRequest step = job.step("echo more");
  v1::LogRecord& note = *step.mutable_start()->mutable_preamble()->add_records();
  note.set_kind(v1::LogRecord::NOTE);
  note.set_text("note");
  job.run(step);
  CHECK(job.output().size() <= 100'000);
  CHECK(job.output().size() > 90'000);
  CHECK(count_records(job, v1::LogRecord::CUT) == 1);
  CHECK(job.records().back().text == "note");
}

TEST_CASE("a log that cannot be written is cut at a whole record, and marked once there is room") {
  Rig rig(Isolation::none);
  Job job(rig);
  rlimit size{.rlim_cur = 50'000, .rlim_max = RLIM_INFINITY};
  REQUIRE(prlimit(rig.hello().pid(), RLIMIT_FSIZE, &size, nullptr) == 0);
  CHECK(job.run("yes | head -c 1M; exit 3").exit_code() == 3);
  size.rlim_cur = RLIM_INFINITY;
  REQUIRE(prlimit(rig.hello().pid(), RLIMIT_FSIZE, &size, nullptr) == 0);
  job.close();
  CHECK(count_records(job, v1::LogRecord::CUT) == 1);
  CHECK(job.records().back().text.contains("could not be written"));
}

TEST_CASE("a write is masked, and its key makes a repeat write nothing") {
  Rig rig(Isolation::none);
  const Job job(rig);
  v1::KeeperRequest request = job.request();
  request.mutable_write()->set_key("k");
  request.mutable_write()->add_masks("hunter2");
  request.mutable_write()->add_records()->set_text("say hunter2");
  CHECK(rig.call(request).done());
  CHECK(rig.call(request).done());
  CHECK(job.output() == "say ***");
}

TEST_CASE("a job that floods its log holds up neither its own next step nor another job") {
  Rig rig(Isolation::none, [](Settings& settings) { settings.log_limit_bytes = 1 << 20; });
  Job noisy(rig);
  CHECK(noisy.run("yes &").exit_code() == 0);
  CHECK(noisy.run("exit 4").exit_code() == 4);
  CHECK(Job(rig).output_of("echo quiet") == "quiet\n");
}

}  // namespace troupe::keeper::test

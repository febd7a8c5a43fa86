#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "cli/view/json.hpp"
#include "cli/view/log_lines.hpp"
#include "cli/view/progress.hpp"
#include "cli/view/report.hpp"
#include "cli/view/summary.hpp"
#include "cli/view/text.hpp"
#include "formats/text.hpp"
#include "messages.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;

bool has_control(std::string_view text) {
  return text.contains("\xc2\x9b") ||
         std::ranges::any_of(text, [](unsigned char c) { return (c < 0x20 && c != '\n') || c == 0x7f; });
}

v1::Run failed_run() {
  v1::Run run;
  run.set_id("7");
  run.set_name("CI");
  run.set_status(v1::STATUS_FAILURE);
  run.set_started_unix_ms(1000);
  run.set_ended_unix_ms(4200);
  run.mutable_counts()->set_failure(1);
  run.mutable_counts()->set_success(1);
  return run;
}

TEST_CASE("escape sequences and control characters are removed from text") {
  CHECK(printable("\x1b[31mred\x1b[0m\tand\nmore") == "red and more");
  CHECK(printable("\x1b]0;title\aa\x1b]8;;link\x1b\\b\x1b(Bc") == "abc");
  CHECK(printable("a\u009b2J\u202eb\r\b") == "a2Jb");
  CHECK(printable("naïve 日本") == "naïve 日本");
}

TEST_CASE("any bytes become printable, and clip to any width") {
  const std::vector<std::string> pieces = {"\x1b", "[", "]", "(", "m", "1", "\a", "\xc2", "\x9b", "日", "\r", "\xf0"};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string bytes;
    for (size_t count = random() % 12; count > 0; --count) bytes += pieces[random() % pieces.size()];
    const std::string text = printable(bytes);
    REQUIRE_FALSE(has_control(text));
    REQUIRE(formats::to_valid_utf8(text) == text);
    const size_t width = random() % 8;
    REQUIRE(width_of(padded(text, width)) == width);
  }
}

TEST_CASE("output on a terminal keeps its colours and the last state of a progress bar") {
  CHECK(settled("\x1b[2K\x1b[1;32mok\tthen", true) == "\x1b[1;32mok\tthen\x1b[0m");
  CHECK(settled("\x1b[1;32mok", false) == "ok");
  CHECK(settled("10%\r50%\r100%\r", true) == "100%");
}

TEST_CASE("durations are short and words are quoted for a shell") {
  CHECK(duration_text(-5ms) == "0ms");
  CHECK(duration_text(3199ms) == "3.1s");
  CHECK(duration_text(125s) == "2m05s");
  CHECK(duration_text(76h) == "3d04h");
  CHECK(shell_word("test/3") == "test/3");
  CHECK(shell_word("it's $x") == R"('it'\''s $x')");
}

TEST_CASE("a table aligns by columns on the screen, and an empty column takes no room") {
  Table table;
  table.add({{"日本"}, {}, {"a"}});
  table.add({{"x"}, {}, {"a long text"}});
  CHECK(table.render(Palette()) == "日本  a\nx     a long text\n");
  CHECK(table.render(Palette(), 10) == "日本  a\nx     a l…\n");
}

TEST_CASE("lines are the same however the log is cut, and little is held back") {
  std::mt19937 random(2);
  for (int round = 0; round < 40; ++round) {
    std::string log;
    for (int line = 0; line < 8; ++line) log += std::string(random() % (line == 3 ? 200'000 : 9), 'a' + line) + '\n';
    log += "no newline";

    std::string printed;
    LineAssembler assembler([&](const Lines& lines) {
      if (!lines.text.ends_with('\n')) CHECK(lines.text.size() >= LineAssembler::kMaxHeldBytes - 4);
      printed += lines.text;
    });
    for (size_t fed = 0; fed < log.size();) {
      const std::string piece = log.substr(fed, 1 + random() % (random() % 2 == 0 ? 5 : 30'000));
      assembler.add(entry_of(piece));
      fed += piece.size();
      REQUIRE(fed - printed.size() <= LineAssembler::kMaxHeldBytes);
    }
    assembler.finish();
    REQUIRE(printed == log + '\n');
  }
}

TEST_CASE("a line ends with its step, and a long command stays one line") {
  std::vector<std::string> seen;
  LineAssembler assembler([&](const Lines& lines) { seen.emplace_back(lines.text.substr(0, 14)); });
  assembler.add(entry_of("first"));
  assembler.add(entry_of("::set-output name=a::", v1::LogEntry::COMMAND, 2));
  assembler.add(entry_of(std::string(200'000, 'x'), v1::LogEntry::COMMAND, 2));
  assembler.add(entry_of("x\n", v1::LogEntry::COMMAND, 2));
  CHECK(seen == std::vector<std::string>{"first\n", "::set-output n"});
}

TEST_CASE("commands for readers are shown and the others are hidden") {
  CHECK(show_command("::group::Build")->text == "▾ Build");
  CHECK(show_command("  ::error file=a%2Cb.c,line=3,title=Bad::50%25%0Aof it\r")->text ==
        "error: a,b.c:3: Bad: 50%\nof it");
  CHECK(show_command("::warning::a%2Cb")->text == "warning: a%2Cb");
  for (const char* line : {"::set-output name=a::b", "::add-mask::***", "::debug::x", "::endgroup::", "::"}) {
    CHECK_FALSE(show_command(line));
  }
}

TEST_CASE("progress shows what runs and why the rest waits") {
  Board board;
  v1::Run run;
  run.set_name("CI");
  run.set_created_unix_ms(1000);
  run.mutable_counts()->set_running(1);
  run.mutable_counts()->set_queued(1);
  board.set_run(run);
  v1::Job waiting = job_of("deploy", v1::STATUS_QUEUED);
  waiting.set_waiting_reason("needs build");
  board.update(waiting);
  board.set_step(board.update(job_of("build", v1::STATUS_RUNNING)), "Compile");
  CHECK(render_progress(board, time_of(3000), {}, Palette()) ==
        "\n"
        "⠋ build     2.0s  Compile\n"
        "○ deploy          needs build\n"
        "CI  2.0s  1 running, 1 queued\n");
}

TEST_CASE("progress fits any screen") {
  Board board;
  for (int job = 0; job < 100; ++job) {
    board.set_step(board.update(job_of("job " + std::to_string(job), v1::STATUS_RUNNING)), std::string(300, 'x'));
  }
  for (const Screen screen : {Screen{3, 1}, Screen{10, 20}, Screen{60, 200}}) {
    const std::string frame = render_progress(board, time_of(3000), screen, Palette());
    CHECK(static_cast<size_t>(std::ranges::count(frame, '\n')) < screen.rows);
    for (std::string_view rest = frame; !rest.empty();) CHECK(width_of(take_line(rest)) < screen.columns);
  }
}

TEST_CASE("a summary leads from the failed job to its last lines") {
  const v1::Job build = job_of("build", v1::STATUS_SUCCESS);
  const v1::Job test = job_of("test", v1::STATUS_FAILURE);
  Excerpt excerpt{.job_name = "test", .logs_command = "troupe logs 7 test"};
  excerpt.step.set_name("Unit tests");
  excerpt.step.set_exit_code(3);
  excerpt.tail = {entry_of("make test", v1::LogEntry::NOTE), entry_of("2 of 9 fai"), entry_of("led")};
  CHECK(render_summary(failed_run(), {&build, &test}, {&excerpt, 1}, Palette()) == R"(
✗ test   1.5s
✓ build  1.5s

╭ test › Unit tests
│ 2 of 9 failed
╰ exit code 3
  Whole log: troupe logs 7 test

✗ CI failed after 3.2s  1 failed, 1 succeeded
)");
}

TEST_CASE("the summary of a large run is short and has the failures") {
  const v1::Job good = job_of("good", v1::STATUS_SUCCESS);
  const v1::Job bad = job_of("bad", v1::STATUS_FAILURE);
  std::vector<const v1::Job*> jobs(10'000, &good);
  jobs.push_back(&bad);
  const std::string summary = render_summary(failed_run(), jobs, {}, Palette());
  CHECK(summary.starts_with("\n✗ bad"));
  CHECK(summary.contains("and 9971 more"));
  CHECK(std::ranges::count(summary, '\n') < 40);
}

TEST_CASE("no view passes on control characters from a workflow or a job") {
  const std::string text = "a\x1b[2J\x1b]0;x\a\r\u009bb";
  v1::Run run = failed_run();
  run.set_name(text);
  run.set_reason(text);
  run.mutable_origin()->set_ref(text);
  v1::Job job = job_of(text, v1::STATUS_RUNNING);
  job.set_reason(text);
  v1::JobDetail detail;
  v1::Step& step = *detail.add_steps();
  step.set_name(text);
  step.set_reason(text);
  step.set_summary(text);
  step.add_annotations()->set_message(text);
  detail.add_outputs()->set_value(text);
  Board board;
  board.set_run(run);
  board.set_step(board.update(job), text);
  const Excerpt excerpt{text, step, {entry_of(text), entry_of("::error::" + text, v1::LogEntry::COMMAND)}, text};
  const std::vector<const v1::Job*> jobs = {&job};

  CHECK_FALSE(has_control(render_progress(board, {}, {}, Palette())));
  CHECK_FALSE(has_control(render_summary(run, jobs, {&excerpt, 1}, Palette())));
  CHECK_FALSE(has_control(render_runs({&run, 1}, {}, Palette())));
  CHECK_FALSE(has_control(render_run(run, jobs, {}, Palette())));
  CHECK_FALSE(has_control(render_job(job, detail, {}, Palette())));
}

TEST_CASE("a run's JSON always has the fixed keys, and times as whole numbers") {
  v1::Run run = failed_run();
  run.set_created_unix_ms(1'800'000'000'123);
  const v1::Job first = job_of("a", v1::STATUS_QUEUED);
  const v1::Job second = job_of("b", v1::STATUS_SKIPPED);
  const std::string line = json_line(run, std::vector{&first, &second});
  CHECK(line.contains(":1800000000123,"));

  const auto parsed = formats::parse_json(line);
  REQUIRE(parsed);
  CHECK(parsed->find("id")->as_string() == "7");
  CHECK(parsed->find("status")->as_string() == "failure");
  const Json& job = parsed->find("jobs")->as_array().at(1);
  CHECK(job.find("name")->as_string() == "b");
  CHECK(job.find("status")->as_string() == "skipped");
  CHECK(job.find("node")->as_string().empty());
  CHECK(job.find("waiting_reason")->as_string().empty());
}

}  // namespace
}  // namespace troupe::cli

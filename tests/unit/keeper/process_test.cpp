#include <csignal>
#include <fstream>

#include "rig.hpp"

namespace troupe::keeper::test {
namespace {

void add_step_file(v1::KeeperRequest& step, const std::string& name, const std::string& content, bool collect) {
  v1::SandboxFile& file = *step.mutable_start()->add_files();
  file.set_name(name);
  file.set_content(content);
  file.set_collect(collect);
}

}  // namespace

TEST_CASE("a step gets its environment, directory, files and input, and gives its exit code") {
  Rig rig(each_isolation());
  Job job(rig);
  std::ofstream(rig.settings.hidden / "input") << "input\n";
  v1::KeeperRequest step =
      job.step("cat - $FILES/given; pwd; env | cut -d= -f1 | sort | xargs; echo b >>$FILES/out; exit 7");
  step.mutable_start()->add_make_directories(job.place.work() + "/a/b");
  step.mutable_start()->set_directory(job.place.work() + "/a/b");
  step.mutable_start()->set_input_path(rig.settings.hidden / "input");
  add_step_file(step, "given", "given\n", false);
  add_step_file(step, "out", "a", true);
  add_step_file(step, "empty", "", true);

  const v1::ProcessResult result = job.run(step);
  CHECK(result.ending() == v1::ProcessResult::EXITED);
  CHECK(result.exit_code() == 7);
  CHECK(job.output() == "input\ngiven\n" + job.place.work() + "/a/b\nFILES HOME PATH PWD SHLVL _\n");
  REQUIRE(result.files_size() == 1);
  CHECK(result.files(0).content() == "ab\n");
  CHECK(job.run("kill -SEGV $$").exit_code() == 128 + SIGSEGV);
}

TEST_CASE("a step starts with ordinary process settings, whatever runs beside it") {
  Rig rig(each_isolation());
  Job job(rig);
  for (int round = 0; round < 2; ++round) {
    CHECK(job.output_of("umask; ulimit -Sn; ls /proc/self/fd | xargs; [ $(ps -o sid= $$) = $$ ]") ==
          "0022\n1024\n0 1 2 3\n");
    CHECK(job.output_of("exec grep -E 'Sig(Blk|Ign)' /proc/self/status") ==
          "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
    job.run("sleep 600 &");
  }
}

TEST_CASE("a step that cannot start says why") {
  Rig rig(each_isolation());
  Job job(rig);
  for (int round = 0; round < 2; ++round) {
    v1::KeeperRequest step = job.step("");
    step.mutable_start()->set_arguments(0, "no-such-shell");
    CHECK(job.run(step).ending() == v1::ProcessResult::NOT_RUN);
    CHECK(job.run(step).error() == "cannot run no-such-shell: No such file or directory");

    step = job.step("");
    step.mutable_start()->set_directory("/no/such");
    CHECK(job.run(step).error() == "cannot enter the directory /no/such: No such file or directory");

    step = job.step("");
    add_step_file(step, "../escape", "", false);
    CHECK(job.run(step).ending() == v1::ProcessResult::NOT_RUN);
    job.run("sleep 600 &");
  }
}

TEST_CASE("a collected file that is too large, a link or a FIFO is an error and is left out") {
  Rig rig(each_isolation());
  Job job(rig);
  for (const char* damage : {"head -c 1048577 /dev/zero >out", "ln -sf /etc/passwd out", "rm out; mkfifo out"}) {
    v1::KeeperRequest step = job.step(std::string("cd $FILES; ") + damage);
    add_step_file(step, "out", "", true);
    const v1::ProcessResult result = job.run(step);
    CHECK(result.exit_code() == 0);
    CHECK(result.error().starts_with("out is "));
    CHECK(result.files().empty());
  }
  job.run("rm -r $FILES; ln -s $PWD $FILES");
  v1::KeeperRequest step = job.step("head -c 1048576 /dev/zero >$FILES/out; [ ! -e out ]");
  add_step_file(step, "out", "", true);
  const v1::ProcessResult result = job.run(step);
  CHECK(result.exit_code() == 0);
  CHECK(result.files_size() == 1);
}

TEST_CASE("background processes outlive their step, keep logging, and die with the sandbox") {
  Rig rig(each_isolation());
  Job job(rig);
  job.run("mkfifo go; (cat go; sleep 600) &\n" + stubborn_daemon("first"));
  job.run("echo later >go\n" + stubborn_daemon("second"));
  CHECK(eventually([&] { return job.output(1) == "later\n"; }));
  CHECK(job.is_locked("first"));
  CHECK(job.is_locked("second"));
  job.close();
  CHECK_FALSE(job.is_locked("first"));
  CHECK_FALSE(job.is_locked("second"));
  CHECK(rig.call(job.step("true")).has_error());
}

TEST_CASE("stop kills the operation's whole tree and spares that of an earlier one") {
  Rig rig(each_isolation());
  for (const bool has_earlier : {false, true}) {
    Job job(rig);
    if (has_earlier) job.run(stubborn_daemon("earlier"));
    auto reply = job.run_until_ready(stubborn_daemon("own") + "echo ready; exec sleep 600");
    job.stop(job.last_operation);
    const v1::ProcessResult result = reply.get()->result();
    CHECK(result.ending() == v1::ProcessResult::STOPPED);
    CHECK(result.exit_code() == 128 + SIGINT);
    CHECK_FALSE(job.is_locked("own"));
    if (has_earlier) CHECK(job.is_locked("earlier"));
  }
}

TEST_CASE("stopping one of two concurrent operations leaves the other running") {
  Rig rig(each_isolation());
  Job job(rig);
  auto first = job.run_until_ready(stubborn_daemon("first") + "echo ready; exec sleep 600");
  auto second = job.run_until_ready(stubborn_daemon("second") + "echo ready; exec sleep 600");
  job.stop(1);
  CHECK(first.get()->result().ending() == v1::ProcessResult::STOPPED);
  CHECK_FALSE(job.is_locked("first"));
  CHECK(job.is_locked("second"));
  job.close();
  CHECK(second.get()->result().ending() == v1::ProcessResult::STOPPED);
}

TEST_CASE("stop sends SIGINT, then SIGTERM, and force sends SIGKILL at once") {
  Rig rig(each_isolation(), [](Settings& settings) { settings.terminate_grace = std::chrono::hours(1); });
  Job job(rig);
  auto reply = job.run_until_ready(
      R"(exec perl -e '$| = 1; $SIG{INT} = $SIG{TERM} = sub { print "@_\n" }; print "ready\n"; sleep 1 while 1')");
  job.stop(1);
  job.stop(1);
  CHECK(eventually([&] { return job.output() == "ready\nINT\nTERM\n"; }));
  job.stop(1, true);
  CHECK(reply.get()->result().exit_code() == 128 + SIGKILL);
}

TEST_CASE("a step that runs past its timeout is stopped") {
  Rig rig(each_isolation());
  Job job(rig);
  v1::KeeperRequest step = job.step("trap '' INT TERM; sleep 600");
  step.mutable_start()->set_timeout_ms(50);
  CHECK(job.run(step).ending() == v1::ProcessResult::TIMED_OUT);
}

TEST_CASE("an operation that is stopped before it starts never runs") {
  Rig rig(Isolation::none);
  Job job(rig);
  job.stop(1);
  CHECK(job.run("echo ran").ending() == v1::ProcessResult::STOPPED);
  CHECK(job.output().empty());
}

TEST_CASE("a step that kills its holder fails, leaves nothing behind, and the job goes on") {
  Rig rig(Isolation::none);
  Job job(rig);
  const v1::ProcessResult result = job.run(stubborn_daemon("orphan") + "kill -9 $PPID; sleep 600");
  CHECK(result.exit_code() == 128 + SIGKILL);
  CHECK(eventually([&] { return !job.is_locked("orphan"); }));
  CHECK(job.output_of("echo next") == "next\n");
}

}  // namespace troupe::keeper::test

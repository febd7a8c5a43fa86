#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include <cstdlib>
#include <fstream>

#include "rig.hpp"
#include "runtime/keeper/program/files.hpp"
#include "runtime/keeper/program/privilege.hpp"
#include "runtime/keeper/program/server/job_users.hpp"

namespace troupe::keeper::test {
namespace {

// Stands in for the keeper's program, and runs it through `wrapper`.
std::function<void(Settings&)> wrapped_in(const std::string& wrapper) {
  return [wrapper](Settings& settings) {
    const fs::path script = settings.hidden.parent_path() / "wrapper";
    std::ofstream(script) << "#!/bin/sh\nexec " << wrapper << " " << settings.program << " \"$@\"\n";
    fs::permissions(script, fs::perms::owner_all);
    settings.program = script;
  };
}

// A directory outside those that every job has its own of. Only root can make one.
struct SharedDirectory {
  SharedDirectory() {
    REQUIRE(mkdtemp(path.data()) != nullptr);
    chmod(path.c_str(), 0755);
  }
  ~SharedDirectory() { remove_tree(AT_FDCWD, path); }

  std::string path = "/run/keeper-test-XXXXXX";
};

}  // namespace

TEST_CASE("an isolated job is an ordinary user called runner, with no way to privilege") {
  Rig rig(Isolation::namespaces);
  CHECK(rig.hello().refusal().empty());
  Job job(rig);
  CHECK(job.place.home() == "/home/runner");
  CHECK(job.place.work() == "/home/runner/work");
  CHECK(job.output_of("whoami; id -gn; echo ~runner; ls /home; [ $(id -u) != 0 ]; touch ~/a /tmp/a /var/tmp/a") ==
        "runner\nrunner\n/home/runner\nrunner\n");
  CHECK(job.output_of("grep -E 'Cap(Prm|Eff|Amb)|NoNewPrivs' /proc/self/status | cut -f2 | xargs") ==
        "0000000000000000 0000000000000000 0000000000000000 1\n");
  for (const char* denied : {"umount /home", "unshare -Urm umount /tmp", "echo >>/etc/passwd", "cat /proc/1/environ",
                             "ls /proc/1/fd/ /proc/1/root/"}) {
    CHECK_MESSAGE(job.run(denied).exit_code() != 0, denied);
  }
}

TEST_CASE("an isolated job's ids fit a ustar archive" * doctest::skip(geteuid() != 0)) {
  Rig rig(Isolation::namespaces);
  CHECK(Job(rig).output_of("touch a; tar --format=ustar -cf a.tar a; tar -tf a.tar") == "a\n");
}

TEST_CASE("ids that come round again pass over those in use" * doctest::skip(geteuid() != 0)) {
  JobUsers users(true);
  const uid_t held = users.take();
  std::set<uid_t> seen;
  for (std::uint32_t i = 0; i < 2 * kJobUserCount; ++i) users.give_back(*seen.insert(users.take()).first);
  CHECK_FALSE(seen.contains(held));
  CHECK(seen.size() == kJobUserCount - 1);
}

TEST_CASE("later steps and jobs keep their name when the host replaces its accounts" * doctest::skip(geteuid() != 0)) {
  const SharedDirectory etc;
  const auto replace_accounts = [&] {
    for (const char* name : {"/passwd", "/group"}) {
      fs::copy(std::string("/etc") + name, etc.path + "/new");
      fs::rename(etc.path + "/new", etc.path + name);
    }
  };
  replace_accounts();
  Rig rig(Isolation::namespaces,
          wrapped_in("unshare -m sh -c 'mount --bind " + etc.path + R"( /etc && exec "$@"' sh)"));
  for (int jobs = 0; jobs < 2; ++jobs) {
    Job job(rig);
    for (int steps = 0; steps < 2; ++steps) {
      CHECK(job.output_of("whoami; id -gn") == "runner\nrunner\n");
      replace_accounts();
    }
    job.remove();
  }
}

TEST_CASE("an isolated job sees nothing of another") {
  Rig rig(Isolation::namespaces);
  Job first(rig);
  Job second(rig);
  first.output_of("touch ~/mark /tmp/mark /var/tmp/mark /dev/shm/mark; ipcmk -Q; sleep 600 &");
  CHECK(second.output_of("find /home /tmp /var/tmp /dev/shm -name mark; tail -n +2 /proc/sysvipc/msg; ! pgrep sleep")
            .empty());
  if (geteuid() == 0) CHECK(first.output_of("id -u") != second.output_of("id -u"));
}

TEST_CASE("an isolated job cannot read the node's data, even where permissions would let it") {
  Rig in_temp(Isolation::namespaces);
  CHECK(Job(in_temp).run("ls " + in_temp.settings.hidden.string()).exit_code() != 0);

  // The home of an ordinary user is hidden as well.
  const auto shared = geteuid() == 0 ? std::make_unique<SharedDirectory>() : nullptr;
  const std::string hidden = shared ? shared->path : std::getenv("HOME");
  Rig rig(Isolation::namespaces, [&](Settings& settings) {
    if (shared) settings.hidden = hidden;
  });
  if (hidden != "/home/runner") CHECK(Job(rig).run("[ -x " + hidden + " ]").exit_code() == 1);
}

TEST_CASE("nothing that a job leaves reaches the next, and all of it is deleted") {
  Rig rig(each_isolation());
  const std::string outside = rig.top / "outside";
  fs::create_directories(outside + "/kept");
  const bool isolated = rig.settings.isolation == Isolation::namespaces;
  const std::string survey = std::string("find ~ $FILES -printf '%P %y %m\n' | sort; [ -O a/b ]; ") +
                             (isolated ? "ls -A /tmp /var/tmp; cat /proc/sysvipc/msg; whoami" : "");
  std::string fresh;
  for (const std::string& mess :
       std::vector<std::string>{"true", "touch ~/.x a/b/x $FILES/x; ln -s " + outside + " link",
                                "mkdir -p d/e; touch d/e/f; ln -s " + outside + " d/link; chmod 000 d/e/f d/e d",
                                "chmod 000 a/b . ~", "rm -r a; ln -s " + outside + " a", "touch {1..1500}",
                                R"(perl -e 'for (1..900) { mkdir "deep"; chdir "deep" }')",
                                isolated ? "touch /tmp/x /var/tmp/x /dev/shm/x; ipcmk -Q" : "true", "true"}) {
    CAPTURE(mess);
    Job job(rig);
    v1::KeeperRequest step = job.step(survey);
    step.mutable_start()->add_make_directories(job.place.work() + "/a/b");
    step.mutable_start()->set_private_directories(true);
    CHECK(job.run(step).exit_code() == 0);
    if (fresh.empty()) fresh = job.output();
    CHECK(job.output() == fresh);
    job.output_of(mess);
    job.remove();
    CHECK_FALSE(fs::exists(rig.client->log_path(job.name)));
  }
  CHECK(Job(rig).output_of("ls -A") == "_temp\n");
  CHECK(eventually([&] { return fs::is_empty(rig.settings.directory / "trash"); }));
  CHECK(fs::exists(outside + "/kept"));
}

TEST_CASE("no shared memory, semaphore or message queue of a job reaches the next") {
  const std::string mq_open = "/usr/bin/python3 -c 'import ctypes; print(ctypes.CDLL(None).mq_open(b\"/q\", ";
  Rig rig(Isolation::namespaces);
  for (const std::string& leave : {std::string("ipcmk -M 4096"), std::string("ipcmk -S 1"), std::string("ipcmk -Q"),
                                   mq_open + "64, 0o666, None))'"}) {
    Job first(rig);
    CHECK_FALSE(first.output_of(leave).starts_with("-1"));
    first.remove();
    Job second(rig);
    CHECK(second.output_of("tail -qn +2 /proc/sysvipc/*; " + mq_open + "0))'") == "-1\n");
    second.remove();
  }
}

TEST_CASE("a log that is still being read stays its job's, and the next job's starts empty") {
  Rig rig(Isolation::namespaces);
  for (const bool being_read : {false, true}) {
    Job first(rig);
    first.run("echo first");
    std::ifstream reader;
    if (being_read) reader.open(rig.client->log_path(first.name));
    first.remove();

    Job second(rig);
    second.run("echo second");
    CHECK(second.output() == "second\n");
    if (being_read) CHECK(std::string(std::istreambuf_iterator(reader), {}).ends_with("first\n"));
    second.remove();
  }
}

TEST_CASE("a job has the ordinary scheduling policy, though its node does not") {
  const sched_param no_priority{};
  REQUIRE(sched_setscheduler(0, SCHED_BATCH, &no_priority) == 0);
  Rig rig(Isolation::none);
  CHECK(Job(rig).output_of("chrt -p $$").contains("SCHED_OTHER"));
  sched_setscheduler(0, SCHED_OTHER, &no_priority);
}

TEST_CASE("a host that cannot isolate says so and opens no sandbox") {
  const Rig rig(Isolation::namespaces, wrapped_in("unshare --user --map-root-user"));
  CHECK(rig.hello().refusal().starts_with("this host cannot isolate jobs: "));
  v1::KeeperRequest open;
  open.set_sandbox("job");
  open.mutable_open();
  CHECK(rig.call(open).error().message() == rig.hello().refusal());
}

TEST_CASE("a job that is not isolated is the calling user, and may gain privileges") {
  Rig rig(Isolation::none);
  CHECK(Job(rig).output_of("id -u; grep NoNewPrivs /proc/self/status; ls -A ~") ==
        std::to_string(geteuid()) + "\nNoNewPrivs:\t0\nwork\n");
}

TEST_CASE("every other case also passes for an ordinary user" * doctest::skip(geteuid() != 0)) {
  const SharedDirectory shared;
  const fs::path self = fs::read_symlink("/proc/self/exe");
  const std::string programs = fs::temp_directory_path() / fs::path(shared.path).filename();
  fs::create_directory(programs);
  fs::copy(self, programs);
  fs::copy(self.parent_path() / "troupe-keeper", programs);
  const std::string command = "HOME=" + shared.path + " setpriv --reuid=54321 --regid=54321 --clear-groups " +
                              programs + "/keeper_test --minimal --source-file-exclude='*masker_test*'";
  CHECK(std::system(command.c_str()) == 0);
  fs::remove_all(programs);
}

}  // namespace troupe::keeper::test

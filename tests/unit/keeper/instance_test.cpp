#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <fstream>

#include "rig.hpp"
#include "runtime/keeper/descriptor.hpp"

namespace troupe::keeper::test {
namespace {

void await_exit(pid_t keeper) {
  REQUIRE(eventually([&] { return !is_running(keeper); }));
}

void crash_keeper(const Rig& rig) {
  const pid_t keeper = rig.hello().pid();
  REQUIRE(keeper > 1);
  kill(keeper, SIGKILL);
  await_exit(keeper);
}

void restart_cleanly(Rig& rig) {
  const pid_t keeper = rig.hello().pid();
  rig.disconnect();
  await_exit(keeper);
  rig.connect();
}

}  // namespace

TEST_CASE("asking twice starts one process and gives the same result") {
  Rig rig(Isolation::none);
  Job job(rig);
  CHECK(job.attach(1).error().code() == v1::KeeperError::NOT_STARTED);
  const v1::KeeperRequest step = job.step("echo once; echo ::set-output name=a::b; sleep .05");
  auto concurrent = std::async(std::launch::async, [&] { return rig.client->call(step); });
  const std::string result = job.run(step).SerializeAsString();
  CHECK(concurrent.get()->result().SerializeAsString() == result);
  CHECK(job.attach(1).result().SerializeAsString() == result);
  CHECK(job.output() == "once\n::set-output name=a::b\n");
}

TEST_CASE("a step that ends while the node is away is found by the next keeper, and its job goes on") {
  Rig rig(each_isolation());
  Job job(rig);
  const v1::KeeperFacts before = rig.hello();
  v1::KeeperRequest first = job.step("mkfifo go; echo kept >${TMP_FILE:-tmp}; echo ::add-mask::hunter2");
  if (rig.settings.isolation == Isolation::namespaces) first.mutable_start()->add_environment("TMP_FILE=/tmp/kept");
  first.mutable_start()->mutable_preamble()->set_key("first");
  v1::SandboxFile& event = *first.mutable_start()->add_files();
  event.set_name("event");
  event.set_content("event\n");
  job.run(first);
  job.stop(3);

  auto reply = job.run_until_ready("echo ready; cat go; echo ::set-output name=a::b; exit 5");
  rig.client->close();
  CHECK_FALSE(reply.get().has_value());
  CHECK_FALSE(rig.client->call(first).has_value());
  CHECK(is_running(before.pid()));
  std::ofstream(job.host_path("go")) << "away\n";
  await_exit(before.pid());

  rig.connect();
  CHECK(rig.hello().instance() == before.instance());
  const v1::ProcessResult result = job.attach(2).result();
  CHECK(result.exit_code() == 5);
  CHECK(result.commands_size() == 1);
  CHECK(job.output(2) == "ready\naway\n::set-output name=a::b\n");
  CHECK(job.run("echo stopped earlier").ending() == v1::ProcessResult::STOPPED);

  restart_cleanly(rig);
  v1::KeeperRequest repeat = job.request();
  repeat.mutable_write()->set_key("first");
  repeat.mutable_write()->add_records()->set_text("twice");
  CHECK(rig.call(repeat).done());
  CHECK_FALSE(job.output().contains("twice"));
  CHECK(job.output_of("echo hunter2; cat $FILES/event; cat tmp 2>/dev/null || cat /tmp/kept") == "***\nevent\nkept\n");
}

TEST_CASE("a background process keeps the keeper running while the node is away") {
  Rig rig(each_isolation());
  Job job(rig);
  job.run("mkfifo go; cat go &");
  const pid_t keeper = rig.hello().pid();
  rig.disconnect();
  std::ofstream(job.host_path("go")) << "late";
  await_exit(keeper);
  CHECK(job.output() == "late");
}

TEST_CASE("after a crash the processes are dead, ended steps are known and the rest is unknown") {
  Rig rig(each_isolation());
  Job job(rig);
  job.run("exit 3");
  restart_cleanly(rig);
  auto reply = job.run_until_ready(stubborn_daemon("orphan") + "echo ready; sleep 600");
  crash_keeper(rig);
  CHECK_FALSE(reply.get().has_value());
  CHECK(eventually([&] { return !job.is_locked("orphan"); }));

  const std::string instance = rig.hello().instance();
  CHECK(instance != job.place.instance());
  CHECK(job.attach(1).result().exit_code() == 3);
  CHECK(job.attach(2).error().code() == v1::KeeperError::UNKNOWN);
  CHECK(rig.call(job.step("echo again")).error().code() == v1::KeeperError::UNKNOWN);

  restart_cleanly(rig);
  job.place.set_instance(instance);
  CHECK(rig.call(job.step("echo again")).error().code() == v1::KeeperError::UNKNOWN);
  job.close();
  CHECK(job.output() == "ready\n");
  job.remove();
  CHECK(fs::is_empty(rig.settings.directory / "sandboxes"));
}

TEST_CASE("a clean exit before a reboot does not continue the instance") {
  Rig rig(Isolation::none);
  const v1::KeeperFacts before = rig.hello();
  rig.disconnect();
  await_exit(before.pid());
  std::ofstream(rig.settings.directory / "clean-exit") << before.instance() << "\nboot another\n";
  rig.connect();
  CHECK(rig.hello().instance() != before.instance());
}

TEST_CASE("a keeper that ends with its node kills its jobs when the node goes") {
  Rig rig(each_isolation(), [](Settings& settings) { settings.ends_with_node = true; });
  Job job(rig);
  job.run(stubborn_daemon("orphan"));
  const Descriptor lock(open(job.host_path("orphan").c_str(), O_RDONLY | O_CLOEXEC));
  const pid_t keeper = rig.hello().pid();
  rig.disconnect();
  await_exit(keeper);
  CHECK(flock(lock.get(), LOCK_EX | LOCK_NB) == 0);
  CHECK(fs::is_empty(rig.settings.directory / "sandboxes"));
}

TEST_CASE("clients that race to a long directory all reach one keeper") {
  const Rig rig(Isolation::none, [](Settings& settings) { settings.directory /= std::string(200, 'd'); });
  v1::KeeperRequest hello;
  hello.mutable_hello();
  std::vector<std::unique_ptr<Client>> clients(6);
  std::vector<std::future<std::expected<v1::KeeperReply, std::string>>> replies;
  for (auto& client : clients) {
    client = std::make_unique<Client>(rig.settings);
    replies.push_back(std::async(std::launch::async, [&] { return client->call(hello); }));
  }
  for (auto& reply : replies) CHECK(reply.get().value().facts().pid() == rig.hello().pid());
}

TEST_CASE("a missing program is named, and a bad sandbox name is refused") {
  const Rig rig(Isolation::none);
  v1::KeeperRequest request;
  request.mutable_remove();
  Settings broken = rig.settings;
  broken.program = "/no/such/keeper";
  CHECK(Client(broken).call(request).error().contains("/no/such/keeper"));
  for (const char* name : {"", "..", "../data"}) {
    request.set_sandbox(name);
    CHECK(rig.call(request).has_error());
  }
}

}  // namespace troupe::keeper::test

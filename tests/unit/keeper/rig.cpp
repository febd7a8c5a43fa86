#include "rig.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <thread>

#include "runtime/keeper/program/files.hpp"

namespace troupe::keeper::test {

using namespace std::chrono_literals;

Isolation each_isolation() {
  Isolation isolation = Isolation::none;
  SUBCASE("without isolation") { isolation = Isolation::none; }
  SUBCASE("in namespaces") { isolation = Isolation::namespaces; }
  return isolation;
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

std::string content_of(const fs::path& path) { return read_file(path).value_or(""); }

bool is_running(pid_t pid) {
  const std::string status = content_of("/proc/" + std::to_string(pid) + "/status");
  return !status.empty() && !(status.contains("State:\tZ") && status.contains("Threads:\t1\n"));
}

Rig::Rig(Isolation isolation, const std::function<void(Settings&)>& adjust) {
  std::string pattern = fs::temp_directory_path() / "keeper-test-XXXXXX";
  REQUIRE(mkdtemp(pattern.data()) != nullptr);
  top = pattern;
  settings = {.program = fs::read_symlink("/proc/self/exe").replace_filename("troupe-keeper"),
              .directory = top / "data" / "keeper",
              .hidden = top / "data",
              .isolation = isolation,
              .interrupt_grace = 100ms,
              .terminate_grace = 100ms};
  if (adjust) adjust(settings);
  connect();
}

Rig::~Rig() {
  connect();
  v1::KeeperRequest request;
  request.mutable_remove();
  for (const std::string& name : opened) {
    request.set_sandbox(name);
    std::ignore = client->call(request);
  }
  request.mutable_hello();
  const auto reply = client->call(request);
  disconnect();
  if (reply) CHECK(eventually([&] { return !is_running(reply->facts().pid()); }));
  remove_tree(AT_FDCWD, top);
}

void Rig::disconnect() { client.reset(); }

void Rig::connect() { client = std::make_unique<Client>(settings); }

v1::KeeperReply Rig::call(const v1::KeeperRequest& request) const {
  const auto reply = client->call(request);
  REQUIRE_MESSAGE(reply.has_value(), reply.error());
  return *reply;
}

v1::KeeperFacts Rig::hello() const {
  v1::KeeperRequest request;
  request.mutable_hello();
  return call(request).facts();
}

Job::Job(Rig& rig) : rig(rig), name("job-" + std::to_string(rig.opened.size())) {
  rig.opened.insert(name);
  v1::KeeperRequest open = request();
  open.mutable_open();
  const v1::KeeperReply reply = rig.call(open);
  REQUIRE_MESSAGE(reply.has_place(), reply.error().message());
  place = reply.place();
}

v1::KeeperRequest Job::request() const {
  v1::KeeperRequest request;
  request.set_sandbox(name);
  request.set_instance(place.instance());
  return request;
}

v1::KeeperRequest Job::step(const std::string& script) {
  v1::KeeperRequest step = request();
  v1::ProcessStart& start = *step.mutable_start();
  start.set_operation(++last_operation);
  for (const char* argument : {"bash", "-ec", script.c_str()}) start.add_arguments(argument);
  start.add_environment("PATH=/usr/bin:/bin");
  start.add_environment("HOME=" + place.home());
  start.add_environment("FILES=" + place.files());
  start.set_directory(place.work());
  return step;
}

v1::ProcessResult Job::run(const v1::KeeperRequest& step) const {
  const v1::KeeperReply reply = rig.call(step);
  REQUIRE_MESSAGE(reply.has_result(), reply.error().message());
  return reply.result();
}

std::string Job::output_of(const std::string& script) {
  const v1::ProcessResult result = run(script);
  std::string text = output(last_operation);
  CHECK_MESSAGE(result.exit_code() == 0, script, "\n", text.substr(0, 2000), result.error());
  return text;
}

std::future<std::expected<v1::KeeperReply, std::string>> Job::run_until_ready(const std::string& script) {
  auto reply = std::async(std::launch::async, [this, start = step(script)] { return rig.client->call(start); });
  CHECK(eventually([this] { return output(last_operation).contains("ready\n"); }));
  return reply;
}

v1::KeeperReply Job::attach(std::uint32_t operation) const {
  v1::KeeperRequest attach = request();
  attach.mutable_attach()->set_operation(operation);
  return rig.call(attach);
}

void Job::stop(std::uint32_t operation, bool force) const {
  v1::KeeperRequest stop = request();
  stop.mutable_stop()->set_operation(operation);
  stop.mutable_stop()->set_force(force);
  CHECK(rig.call(stop).done());
}

void Job::add_mask(const std::string& secret) const {
  v1::KeeperRequest write = request();
  write.mutable_write()->add_masks(secret);
  CHECK(rig.call(write).done());
}

void Job::close() const {
  v1::KeeperRequest close = request();
  close.mutable_close();
  CHECK(rig.call(close).done());
}

void Job::remove() const {
  v1::KeeperRequest remove = request();
  remove.mutable_remove();
  CHECK(rig.call(remove).done());
}

std::vector<Record> Job::records() const {
  const std::string log = content_of(Client(rig.settings).log_path(name));
  std::vector<Record> records;
  for (std::string_view rest = log; const auto header = decode_header(rest);) {
    if (rest.size() < kRecordHeaderBytes + header->length) break;
    records.push_back({header->kind, header->operation, std::string(rest.substr(kRecordHeaderBytes, header->length))});
    rest.remove_prefix(kRecordHeaderBytes + header->length);
  }
  return records;
}

std::string Job::output(std::uint32_t operation) const {
  std::string text;
  for (const Record& record : records()) {
    const bool written = record.kind == v1::LogRecord::OUTPUT || record.kind == v1::LogRecord::COMMAND;
    if (written && (operation == 0 || record.operation == operation)) text += record.text;
  }
  return text;
}

fs::path Job::host_path(const std::string& file) const {
  return rig.settings.directory / "sandboxes" / name / "home/runner/work" / file;
}

bool Job::is_locked(const std::string& file) const {
  const Descriptor opened(open(host_path(file).c_str(), O_RDONLY | O_CLOEXEC));
  REQUIRE(opened.get() >= 0);
  return flock(opened.get(), LOCK_EX | LOCK_NB) != 0;
}

std::string stubborn_daemon(const std::string& file) {
  return "(exec 9>" + file + "; flock 9; trap '' INT TERM; setsid sleep 600 &)\n";
}

}  // namespace troupe::keeper::test

#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "runtime/keeper/client.hpp"
#include "runtime/keeper/log_format.hpp"

namespace troupe::keeper::test {

namespace fs = std::filesystem;

// Makes the calling test case run once in each mode.
Isolation each_isolation();

bool eventually(const std::function<bool()>& condition);
bool is_running(pid_t pid);
std::string content_of(const fs::path& path);

// A real keeper in a directory of its own, with short graces, and a client that stands for the node.
class Rig {
 public:
  explicit Rig(Isolation isolation, const std::function<void(Settings&)>& adjust = {});
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  v1::KeeperReply call(const v1::KeeperRequest& request) const;
  v1::KeeperFacts hello() const;

  void disconnect();
  void connect();

  fs::path top;
  Settings settings;
  std::unique_ptr<Client> client;
  std::set<std::string> opened;
};

struct Record {
  v1::LogRecord::Kind kind;
  std::uint32_t operation;
  std::string text;
};

// An open sandbox.
class Job {
 public:
  explicit Job(Rig& rig);

  v1::KeeperRequest request() const;
  // A start of the next operation, which runs `script` with bash in the work directory.
  v1::KeeperRequest step(const std::string& script);

  v1::ProcessResult run(const v1::KeeperRequest& step) const;
  v1::ProcessResult run(const std::string& script) { return run(step(script)); }
  // What the script, which must succeed, prints.
  std::string output_of(const std::string& script);
  // Returns once the script has printed "ready".
  std::future<std::expected<v1::KeeperReply, std::string>> run_until_ready(const std::string& script);

  v1::KeeperReply attach(std::uint32_t operation) const;
  void stop(std::uint32_t operation, bool force = false) const;
  void add_mask(const std::string& secret) const;
  void close() const;
  void remove() const;

  std::vector<Record> records() const;
  // What the processes of one operation wrote, or with 0 of all.
  std::string output(std::uint32_t operation = 0) const;
  // Where the test finds a file of the work directory.
  fs::path host_path(const std::string& file) const;
  // Whether some process holds a lock on that file. Unlike a process id, this means the same in every namespace.
  bool is_locked(const std::string& file) const;

  Rig& rig;
  std::string name;
  v1::SandboxPlace place;
  std::uint32_t last_operation = 0;
};

// Shell that leaves a detached process behind, which ignores SIGINT and SIGTERM and holds a lock on `file`.
std::string stubborn_daemon(const std::string& file);

}  // namespace troupe::keeper::test

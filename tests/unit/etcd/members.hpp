#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <cstdlib>
#include <deque>
#include <fstream>
#include <optional>
#include <thread>

#include "runtime/etcd/client.hpp"
#include "runtime/etcd/member.hpp"
#include "storage/file.hpp"
#include "storage/temporary_directory.hpp"

namespace troupe::etcd {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// The bound only keeps a failure from hanging.
template <class Attempt>
auto outcome_of(Attempt attempt) {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  for (;; std::this_thread::sleep_for(10ms)) {
    auto result = attempt();
    if (result) return result;
    if (std::chrono::steady_clock::now() < deadline) continue;
    if constexpr (requires { result.error(); }) FAIL(result.error());
    FAIL("it did not come about");
  }
}

template <class Attempt>
void eventually(Attempt attempt) {
  std::ignore = outcome_of(std::move(attempt));
}

// A root, an intermediate, and the leaves that the intermediate signs.
class TestAuthority {
 public:
  explicit TestAuthority(fs::path directory) : directory_(std::move(directory)) {
    fs::create_directories(directory_);
    make("root", "");
    make("middle", "-CA root.pem -CAkey root.key");
  }

  std::string root() const { return storage::read_file(directory_ / "root.pem"); }

  security::Credential issue(const std::string& ip) const {
    make("leaf",
         "-CA middle.pem -CAkey middle.key -addext basicConstraints=CA:FALSE "
         "-addext extendedKeyUsage=serverAuth,clientAuth -addext subjectAltName=DNS:coordinator.troupe.invalid,IP:" +
             ip);
    return {storage::read_file(directory_ / "leaf.pem") + storage::read_file(directory_ / "middle.pem"),
            storage::read_file(directory_ / "leaf.key")};
  }

 private:
  void make(const std::string& name, const std::string& options) const {
    const std::string command =
        "cd '" + directory_.string() +
        "' && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=" + name + " -keyout " +
        name + ".key -out " + name + ".pem " + options + " 2>errors";
    REQUIRE(std::system(command.c_str()) == 0);
  }

  fs::path directory_;
};

// Real members, each on a loopback address of its own that no other test process uses.
struct Members {
  struct Host {
    Member::Settings settings;
    security::Credential credential;
    std::optional<Member> member;
    Client client{"test/"};
    uint64_t id = 0;

    void start() { member.emplace(settings, credential); }

    // Of the running process, or 0.
    pid_t pid() const {
      const std::string mark = "--data-dir=" + settings.directory.string() + "/";
      for (const auto& process : fs::directory_iterator("/proc")) {
        std::ifstream command(process.path() / "cmdline");
        for (std::string word; std::getline(command, word, '\0');) {
          if (word.starts_with(mark)) return std::stoi(process.path().filename());
        }
      }
      return 0;
    }
  };

  void place(Host& host) {
    const pid_t self = ::getpid();
    const std::string ip = "127." + std::to_string(1 + self / 256 % 254) + "." + std::to_string(self % 256) + "." +
                           std::to_string(++placed);
    host.settings.bind_host = ip;
    host.settings.peer_address = ip + ":17381";
    host.settings.client_address = ip + ":17382";
    host.credential = authority.issue(ip);
    for (Host& each : hosts) each.client.set_access(access(each));
  }

  Access access(const Host& own) const {
    Access access{{own.settings.client_address}, authority.root(), own.credential, "coordinator.troupe.invalid"};
    for (const Host& other : hosts) {
      if (&other != &own) access.endpoints.push_back(other.settings.client_address);
    }
    return access;
  }

  // The first founds the cluster; any other has a learner's seat. It is not yet started.
  Host& prepare() {
    Host& host = hosts.emplace_back();
    host.settings = {.program = "etcd",
                     .directory = directory.path() / std::to_string(hosts.size()),
                     .cluster_token = "test",
                     .authority = authority.root()};
    place(host);
    if (hosts.size() == 1) return host;
    host.id = *outcome_of([&] { return hosts[0].client.add_learner(host.settings.peer_address); });
    for (const Host& other : hosts) {
      if (&other != &host) host.settings.others.push_back(other.settings.peer_address);
    }
    return host;
  }

  Host& add() {
    Host& host = prepare();
    host.start();
    host.id = *outcome_of([&] { return host.client.own_id(); });
    return host;
  }

  void promote(const Host& host) {
    eventually([&] { return hosts[0].client.promote(host.id); });
  }

  void grow_to_three() {
    add();
    while (hosts.size() < 3) promote(add());
  }

  static inline int placed = 0;
  storage::TemporaryDirectory directory{"troupe-test-"};
  TestAuthority authority{directory.path() / "authority"};
  std::deque<Host> hosts;
};

}  // namespace troupe::etcd

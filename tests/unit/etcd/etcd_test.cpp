#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "members.hpp"
#include "runtime/journal/replica.hpp"
#include "storage/rocks_store.hpp"

namespace troupe::etcd {
namespace {

using journal::Replica;
using Entry = Client::Entry;

// Appends as a leader would, with each entry's number for the head.
void append(Client& client, uint64_t number, const std::string& bytes = "entry") {
  const Entry entry{number, bytes};
  const std::string expected = number == 1 ? "" : std::to_string(number - 1);
  const std::string next = std::to_string(number);
  REQUIRE(*outcome_of([&] { return client.swap_head(expected, next, &entry, 2s); }) == next);
}

std::vector<uint64_t> numbers(Client& client, uint64_t first, uint64_t last) {
  const auto entries = outcome_of([&] { return client.read_entries(first, last); });
  std::vector<uint64_t> found;
  for (const Entry& entry : *entries) found.push_back(entry.number);
  return found;
}

std::string process_file(pid_t pid, const std::string& name) {
  std::ifstream file("/proc/" + std::to_string(pid) + "/" + name);
  return {std::istreambuf_iterator<char>(file), {}};
}

// First, since gRPC's threads do not survive a fork.
TEST_CASE_FIXTURE(Members, "a member has nothing of its node, and dies with it") {
  Host host;
  host.settings = {.program = "etcd", .directory = directory.path() / "m", .authority = authority.root()};
  host.settings.cluster_token = "test";
  place(host);
  const pid_t node = ::fork();
  if (node == 0) {
    ::setenv("ETCD_NAME", "other", 1);
    ::dup2(::open("/dev/zero", O_RDONLY), 100);
    const sched_param no_priority{};
    ::sched_setscheduler(0, SCHED_BATCH, &no_priority);
    std::thread([&] { host.start(); }).join();
    ::sleep(60);
    ::_exit(0);
  }
  eventually([&] { return Member::has_data(host.settings.directory); });
  const pid_t member = host.pid();
  CHECK(member != 0);
  CHECK(::sched_getscheduler(member) == SCHED_OTHER);
  CHECK_FALSE(process_file(member, "environ").contains("ETCD_"));
  CHECK_FALSE(fs::exists("/proc/" + std::to_string(member) + "/fd/100"));
  ::kill(node, SIGKILL);
  ::waitpid(node, nullptr, 0);
  eventually([&] { return host.pid() == 0; });
}

TEST_CASE_FIXTURE(Members, "a member that cannot run says why") {
  CHECK(Member::check_program("etcd"));
  CHECK(Member::check_program("no-such-etcd").error().contains("etcd-server"));
  CHECK(Member::check_program("true").error().contains("3.4 or later"));

  Host& host = prepare();
  host.credential.key = authority.issue("127.0.0.1").key;
  host.start();
  eventually([&] { return !host.member->problem().empty(); });
  CHECK(host.member->problem().contains("private key does not match"));
  CHECK(Member::log_tail(host.settings.directory).contains("private key does not match"));
  CHECK_FALSE(Member::has_data(host.settings.directory));

  host.credential = authority.issue(host.settings.bind_host);
  host.member->set_credential(host.credential);
  host.client.set_access(access(host));
  eventually([&] { return host.client.own_id(); });
}

TEST_CASE_FIXTURE(Members, "a first start that was cut short begins afresh") {
  Host& host = add();
  host.member.reset();
  REQUIRE(Member::has_data(host.settings.directory));
  // Leaves the three records with which etcd creates its log.
  const fs::path wal = host.settings.directory / "data/member/wal/0000000000000000-0000000000000000.wal";
  const std::string start = storage::File(wal, O_RDONLY).read(0, 4096);
  size_t end = 0;
  for (int record = 0; record < 3; ++record) end += 8 + start[end] + (start[end + 7] & 7);
  fs::resize_file(wal, end);
  fs::resize_file(wal, 1 << 20);
  CHECK_FALSE(Member::has_data(host.settings.directory));
  host.start();
  append(host.client, 1);
}

TEST_CASE_FIXTURE(Members, "one member keeps the shared log") {
  Host& host = add();
  Client& client = host.client;
  CHECK(*outcome_of([&] { return client.read_head(); }) == "");
  eventually([&] { return client.check_fit(); });
  for (uint64_t number = 1; number <= 17; ++number) append(client, number);

  INFO("a swap from any other head changes nothing");
  const Entry stray{17, "stray"};
  for (const char* expected : {"", "16"}) {
    CHECK(*outcome_of([&] { return client.swap_head(expected, "x", &stray, 2s); }) == "17");
  }
  CHECK(outcome_of([&] { return client.read_entries(17, 17); })->at(0).bytes == "entry");
  CHECK(numbers(client, 15, 16) == std::vector<uint64_t>{15, 16});

  eventually([&] { return client.trim(15); });
  CHECK(numbers(client, 1, 17) == std::vector<uint64_t>{16, 17});
  eventually([&] { return client.trim(17); });
  CHECK(numbers(client, 1, 17) == std::vector<uint64_t>{17});

  for (uint64_t number = 18; number <= 20; ++number) append(client, number, std::string(journal::kMaxEntryBytes, 'x'));
  CHECK(outcome_of([&] { return client.read_entries(20, 20); })->at(0).bytes.size() == journal::kMaxEntryBytes);
  append(client, 21);
  eventually([&] { return client.trim(20); });
  for (int again = 0; again < 2; ++again) eventually([&] { return client.compact(); });
  // Pages count as free a commit or two after the compaction.
  uint64_t last = 21;
  eventually([&] {
    append(client, ++last);
    return client.reclaim_space() && fs::file_size(host.settings.directory / "data/member/snap/db") < (8 << 20);
  });

  const pid_t killed = host.pid();
  REQUIRE(killed != 0);
  ::kill(killed, SIGKILL);
  eventually([&] { return host.member->problem().contains("signal 9"); });
  append(client, ++last);

  host.member.reset();
  place(host);
  host.start();
  append(client, ++last);
  eventually([&] { return client.move(host.id, host.settings.peer_address); });
}

TEST_CASE_FIXTURE(Members, "an existing etcd may lack TLS, but must take the largest entry") {
  Host& host = prepare();
  host.settings.program = directory.path() / "existing-etcd";
  storage::replace_file(host.settings.program,
                        "#!/bin/sh\nPATH='" + std::string(std::getenv("PATH")) + "' exec etcd \"$@\" --cert-file= " +
                            "--key-file= --listen-client-urls=http://" + host.settings.client_address +
                            " --max-request-bytes=" + std::to_string(journal::kMaxEntryBytes));
  fs::permissions(host.settings.program, fs::perms::owner_all);
  host.start();
  host.client.set_access({.endpoints = {host.settings.client_address}});
  append(host.client, 1);
  CHECK(host.client.check_fit().error().contains("larger than max"));
}

TEST_CASE_FIXTURE(Members, "only a certificate of the member's authority is let in, and the member's can be renewed") {
  Host& host = add();
  const auto reads = [&](const Access& access) {
    Client client("test/");
    client.set_access(access);
    return client.read_head().has_value();
  };
  Access access = this->access(host);
  access.credential = TestAuthority(directory.path() / "foreign").issue(host.settings.bind_host);
  CHECK_FALSE(reads(access));
  access.credential = {};
  CHECK_FALSE(reads(access));
  eventually([&] { return Member::log_tail(host.settings.directory).contains("unknown authority"); });

  access.credential = host.credential;
  access.server_name = "127.0.0.1";
  CHECK_FALSE(reads(access));
  host.member->set_credential(authority.issue("127.0.0.1"));
  eventually([&] { return reads(access); });
}

TEST_CASE_FIXTURE(
    Members, "a cluster grows through learners, passes over a paused member, follows one that moved, and shrinks") {
  Host& first = add();
  append(first.client, 1);
  Host& second = add();
  CHECK(*outcome_of([&] { return first.client.add_learner(second.settings.peer_address); }) == second.id);
  CHECK_FALSE(first.client.move(second.id, "127.0.0.1:1"));
  append(second.client, 2);
  Client learner_only("test/");
  Access access = this->access(second);
  access.endpoints.resize(1);
  learner_only.set_access(access);
  eventually([&] { return learner_only.read_head() == "2"; });
  CHECK_FALSE(learner_only.swap_head("2", "x", nullptr, 50ms));

  promote(second);
  promote(second);
  Host& third = add();
  promote(third);
  const auto seats = outcome_of([&] { return third.client.seats(); });
  CHECK(std::ranges::count(*seats, false, &Client::Seat::learner) == 3);

  const pid_t paused = third.pid();
  REQUIRE(paused != 0);
  ::kill(paused, SIGSTOP);
  eventually([&] { return third.client.read_head() == "2"; });
  ::kill(paused, SIGCONT);

  third.member.reset();
  append(third.client, 3);
  place(third);
  third.start();
  eventually([&] { return first.client.move(third.id, third.settings.peer_address); });
  eventually([&] { return third.client.attract_leadership(); });

  first.member.reset();
  append(first.client, 4);
  for (int again = 0; again < 2; ++again) eventually([&] { return second.client.remove(first.id); });
  const auto left = outcome_of([&] { return second.client.seats(); });
  CHECK(left->size() == 2);
  CHECK(std::ranges::count(*left, third.settings.peer_address, &Client::Seat::peer_address) == 1);
}

// A replica with a real store, a real clock and a thread.
struct Coordinator {
  Coordinator(const fs::path& path, Client& client, uint64_t seed)
      : store(storage::open_store(path, storage::Lifetime::durable).value()),
        replica({path.filename(), *store, monotonic, seed, 1}) {
    replica.attach(client);
  }

  static Replica::Duration monotonic() {
    return std::chrono::floor<Replica::Duration>(std::chrono::steady_clock::now().time_since_epoch());
  }

  void run() {
    thread = std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) std::this_thread::sleep_for(replica.advance(may_lead));
    });
  }

  bool commits(const storage::Writes& batch) {
    const auto journal = replica.journal();
    return journal && journal->commit(batch);
  }

  std::unique_ptr<storage::DiskStore> store;
  Replica replica;
  std::atomic<bool> may_lead = false;
  std::jthread thread;
};

TEST_CASE_FIXTURE(Members, "replicas carry on when their leader is killed together with etcd's") {
  grow_to_three();
  const fs::path founded = directory.path() / "a";
  REQUIRE(Replica::found(*storage::open_store(founded, storage::Lifetime::durable).value(), 1));
  std::deque<Coordinator> all;
  Coordinator& leader = all.emplace_back(founded, hosts[0].client, 1);
  leader.may_lead = true;
  leader.replica.advance(true);
  REQUIRE(leader.commits({{"local", "1"}}));
  eventually([&] { return leader.replica.share(); });
  leader.run();
  for (size_t i = 1; i < 3; ++i) {
    const fs::path copy = directory.path() / std::string(1, 'a' + i);
    REQUIRE(leader.store->checkpoint(copy));
    all.emplace_back(copy, hosts[i].client, i + 1).run();
  }
  eventually([&] { return hosts[0].client.attract_leadership(); });
  for (int i = 0; i < 100; ++i) eventually([&] { return leader.commits({{"count", std::to_string(i)}}); });

  leader.thread = {};
  const pid_t member = hosts[0].pid();
  REQUIRE(member != 0);
  ::kill(member, SIGKILL);
  hosts[0].member.reset();
  all[1].may_lead = all[2].may_lead = true;
  eventually([&] { return all[1].commits({{"after", "1"}}) || all[2].commits({{"after", "1"}}); });
  CHECK_FALSE(leader.commits({{"deposed", "1"}}));

  leader.run();
  for (const Coordinator& each : all) {
    eventually([&] { return each.store->get("after"); });
    CHECK(each.store->get("local") == "1");
    CHECK(each.store->get("count") == "99");
    CHECK_FALSE(each.store->get("deposed"));
  }
}

}  // namespace
}  // namespace troupe::etcd

#include <doctest/doctest.h>

#include <fstream>

#include "cli/address_book.hpp"
#include "cli/client.hpp"
#include "loopback_server.hpp"
#include "proto/admin.grpc.pb.h"
#include "scratch.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;
using Addresses = std::vector<std::string>;

class ElectingCoordinator : public v1::Admin::Service {
 public:
  std::string coordinators;
  size_t leaderless_calls = 0;
  std::vector<std::string> callers;

 private:
  grpc::Status Submit(grpc::ServerContext* context, const v1::SubmitRequest*, v1::SubmitResponse*) override {
    context->AddTrailingMetadata("troupe-coordinators", coordinators);
    callers.push_back(context->peer());
    if (callers.size() > leaderless_calls) return grpc::Status::OK;
    return {grpc::UNAVAILABLE, "no leader: 1 of 3 coordinators answer"};
  }
};

struct Election {
  ElectingCoordinator coordinator;
  LoopbackServer server{coordinator};
  Scratch cache;
};

TEST_CASE("learned addresses come after a profile's own, and replace those learned before") {
  const Scratch cache;
  AddressBook({"b:1"}, cache / "deep/list").learn("c:1, b:1,not an address,a:1");
  AddressBook book({"b:1"}, cache / "deep/list");
  CHECK(book.addresses() == Addresses{"b:1", "a:1", "c:1"});
  book.learn("");
  CHECK(book.addresses().size() == 3);
  book.learn("d:1");
  CHECK(AddressBook({"b:1"}, cache / "deep/list").addresses() == Addresses{"b:1", "d:1"});
}

TEST_CASE("the address file is written only on a change, and may be impossible to write") {
  const Scratch cache;
  std::ofstream(cache / "list") << "a:1,b:1";
  AddressBook book({}, cache / "list");
  std::filesystem::remove(cache / "list");
  book.learn("b:1,a:1");
  CHECK(cache.size() == 0);

  std::ofstream(cache / "file") << "\xff";
  AddressBook homeless({}, cache / "file/list");
  homeless.learn("a:1");
  CHECK(homeless.addresses() == Addresses{"a:1"});
}

TEST_CASE_FIXTURE(Election, "a profile outlives its only address") {
  coordinator.coordinators = server.address();
  REQUIRE(Client(server.admin(), {}, cache / "list").submit({}));

  v1::Admin::Service idle;
  const LoopbackServer successor(idle);
  security::Profile profile = server.admin();
  profile.addresses = {successor.address()};
  CHECK_FALSE(Client(profile, {.at_first = 0ms}).submit({}));
  CHECK(Client(profile, {}, cache / "list").submit({}));
}

TEST_CASE_FIXTURE(Election, "a coordinator without a leader is left for another that it names") {
  coordinator.coordinators = "localhost" + server.address().substr(server.address().find(':'));
  coordinator.leaderless_calls = 1;
  REQUIRE(Client(server.admin()).submit({}));
  CHECK(coordinator.callers.at(0) != coordinator.callers.at(1));
}

TEST_CASE_FIXTURE(Election, "a command gives up without a leader, in the coordinator's words") {
  coordinator.leaderless_calls = 1;
  const Failure failure = Client(server.admin(), {.without_leader = 0ms}).submit({}).error();
  CHECK(failure.exit == Exit::kUnreachable);
  CHECK(failure.message.starts_with("no leader: 1 of 3 coordinators answer\nThe run may have started"));
}

TEST_CASE_FIXTURE(Election, "a client that perseveres waits for a leader, and says so once") {
  coordinator.leaderless_calls = 4;
  Client client(server.admin(), {.at_first = 0ms, .once_connected = 0ms, .without_leader = 0ms});
  std::vector<std::string> told;
  client.persevere([&](std::string_view line) { told.emplace_back(line); });
  CHECK(client.submit({}));
  CHECK(told == std::vector<std::string>{"Waiting for the cluster: no leader: 1 of 3 coordinators answer"});
}

}  // namespace
}  // namespace troupe::cli

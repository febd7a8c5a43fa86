#include "cli/commands/commands.hpp"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <google/protobuf/text_format.h>

#include <deque>
#include <fstream>
#include <iostream>

#include "cli/file.hpp"
#include "cli/new_file.hpp"
#include "loopback_server.hpp"
#include "proto/admin.grpc.pb.h"
#include "runtime/security/sealing.hpp"
#include "scratch.hpp"

namespace troupe::cli {
namespace {

namespace fs = std::filesystem;
using google::protobuf::Message;
using grpc::ServerContext;
using grpc::Status;

// Gives the answers that a test has lined up, in text format, and keeps the requests.
class ScriptedCluster : public v1::Admin::Service {
 public:
  std::deque<std::string> answers;
  std::vector<std::string> requests;
  std::deque<grpc::StatusCode> backup_endings;
  std::string public_key;

 private:
  Status answer(const Message& request, Message& response) {
    requests.push_back(request.ShortDebugString());
    if (answers.empty()) return {grpc::FAILED_PRECONDITION, "unexpected call"};
    const bool parsed = google::protobuf::TextFormat::ParseFromString(answers.front(), &response);
    answers.pop_front();
    return parsed ? Status::OK : Status(grpc::INTERNAL, "the answer is not one for this call");
  }

#define SCRIPTED(Method, Response)                                                                     \
  Status Method(ServerContext*, const v1::Method##Request* request, v1::Response* response) override { \
    return answer(*request, *response);                                                                \
  }
  SCRIPTED(CreateToken, Token)
  SCRIPTED(ListTokens, ListTokensResponse)
  SCRIPTED(RevokeToken, Token)
  SCRIPTED(ListPeers, ListPeersResponse)
  SCRIPTED(DrainPeer, Peer)
  SCRIPTED(RemovePeer, RemovePeerResponse)
  SCRIPTED(GetCluster, ClusterStatus)
  SCRIPTED(HandOver, HandOverResponse)
  SCRIPTED(PauseCluster, Empty)
  SCRIPTED(GetSettings, VersionedSettings)
  SCRIPTED(UpdateSettings, VersionedSettings)
  SCRIPTED(ReloadConfig, ReloadConfigResponse)
  SCRIPTED(CollectLogs, CollectLogsResponse)
  SCRIPTED(SetSecret, Empty)
  SCRIPTED(DeleteSecret, Empty)
  SCRIPTED(ListSecrets, ListSecretsResponse)
  SCRIPTED(RotateKeys, RotateKeysResponse)
  SCRIPTED(GetRun, GetRunResponse)
  SCRIPTED(GetJob, JobDetail)
#undef SCRIPTED

  Status ReadLog(ServerContext*, const v1::ReadLogRequest* request, grpc::ServerWriter<v1::LogPage>* writer) override {
    v1::LogPage page;
    const Status status = answer(*request, page);
    writer->Write(page);
    return status;
  }

  Status SetRecoveryKey(ServerContext*, const v1::SetRecoveryKeyRequest* request, v1::Empty*) override {
    public_key = request->public_key();
    return Status::OK;
  }

  Status Backup(ServerContext*, const v1::BackupRequest*, grpc::ServerWriter<v1::Bytes>* writer) override {
    const grpc::StatusCode ending = backup_endings.front();
    backup_endings.pop_front();
    v1::Bytes chunk;
    chunk.set_data(ending == grpc::OK ? "ab" : "broken off");
    writer->Write(chunk);
    writer->Write(chunk);
    return {ending, ""};
  }
};

// While it lasts, one of the standard streams is a file.
class Redirection {
 public:
  Redirection(int stream, const std::string& path, int flags) : stream_(stream), usual_(dup(stream)) {
    dup2(Descriptor(open(path.c_str(), flags | O_CREAT, 0600)).get(), stream);
  }
  ~Redirection() { dup2(usual_.get(), stream_); }

 private:
  int stream_;
  Descriptor usual_;
};

std::string text_in(const std::string& path) { return read_file(path, 1 << 20).value(); }

bool is_private(const std::string& path) {
  return fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write);
}

struct Desk {
  Desk() { std::ofstream(global.profile) << security::encode(server.admin()); }

  // Returns the exit code.
  template <typename Command, typename... Arguments>
  int run(Command command, const Arguments&... arguments) {
    std::cout.flush();
    const Redirection input(0, home / "in", O_RDONLY);
    const Redirection output(1, home / "out", O_WRONLY | O_TRUNC);
    const Redirection errors(2, home / "err", O_WRONLY | O_TRUNC);
    return std::to_underlying(command(global, arguments...));
  }

  std::string out() const { return text_in(home / "out"); }
  std::string err() const { return text_in(home / "err"); }
  const std::string& request() const { return cluster.requests.back(); }

  ScriptedCluster cluster;
  LoopbackServer server{cluster};
  Scratch home;
  Scratch files;
  GlobalOptions global{.profile = home / "profile"};
};

using Names = std::vector<std::string>;

TEST_CASE_FIXTURE(Desk, "a new token is all that is printed, and is never listed") {
  cluster.answers = {"id: 't1' text: 'opaque'", "tokens {id: 't1' role: ROLE_WORKER claimed_by: 'w'}",
                     "id: 't1' revoked: true"};
  CHECK(run(create_token, TokenOptions{"coordinator", 5000}) == 0);
  CHECK(request() == "role: ROLE_COORDINATOR lifetime_ms: 5000");
  CHECK(out() == "opaque\n");
  global.json = true;
  CHECK(run(list_tokens) == 0);
  CHECK(out() == R"({"tokens":[{"id":"t1","role":"worker","expires_unix_ms":null,"claimed_by":"w","revoked":false}]})"
                 "\n");
  CHECK(run(revoke_token, "t1") == 0);
  CHECK(out().contains(R"("revoked":true)"));
}

TEST_CASE_FIXTURE(Desk, "peers are listed printably, with a note if no leader confirmed them") {
  const std::string peer =
      "peers {name: 'a' role: ROLE_COORDINATOR leader: true connected: true slots: 2 labels: '\\033[2Jx'}";
  cluster.answers = {peer, peer + " stale: true"};
  CHECK(run(list_peers) == 0);
  CHECK(out().contains("a     coordinator, leader  connected  0/2"));
  CHECK_FALSE(out().contains('\x1b'));
  CHECK(err().empty());
  global.json = true;
  CHECK(run(list_peers) == 0);
  CHECK(out().starts_with(R"({"peers":[{"name":"a","role":"coordinator","leader":true,"connected":true,)"));
  CHECK(err().contains("out of date"));
}

TEST_CASE_FIXTURE(Desk, "a drain is awaited until a leader confirms that the peer is empty") {
  const std::string busy = "name: 'w' drained: true running: 1";
  const std::string empty = "peers {name: 'w' drained: true}";
  cluster.answers = {busy, empty + " stale: true", empty, busy, "peers {name: 'w' running: 1}"};
  CHECK(run(drain_peer, "w", true) == 0);
  CHECK(cluster.requests.size() == 3);
  CHECK(out() == "w is drained.\n");
  CHECK(run(drain_peer, "w", true) == 1);
  CHECK(err().contains("was resumed"));
}

TEST_CASE_FIXTURE(Desk, "removing a peer is good only if it is forgotten") {
  global.json = true;
  cluster.answers = {"outcome: NOT_FOUND detail: 'no such peer'", "outcome: CONNECTED", "outcome: FORGOTTEN"};
  CHECK(run(forget_peer, "w") == 1);
  CHECK(out() == R"({"outcome":"not-found","detail":"no such peer"})"
                 "\n");
  CHECK(request().starts_with("request_id: "));
  CHECK(run(remove_peer, "w") == 1);
  CHECK(request().ends_with("RETIRE"));
  CHECK(run(revoke_peer, "w") == 0);
  CHECK(request().ends_with("REVOKE"));
}

TEST_CASE_FIXTURE(Desk, "the cluster's status is printed with or without a quorum") {
  cluster.answers = {"id: 'c' coordinators {name: 'b'} warnings: 'low disk'", "quorum: true journal: EXTERNAL_ETCD"};
  CHECK(run(show_cluster) == 1);
  for (const char* part : {"has no quorum", "unreachable", "Warnings\n  low disk"}) CHECK(out().contains(part));
  global.json = true;
  CHECK(run(show_cluster) == 0);
  CHECK(out().contains(R"("journal":"external-etcd")"));
}

TEST_CASE_FIXTURE(Desk, "a cluster is handed over, paused and given new keys") {
  cluster.answers = {"leader: 'b'", "", "vault_key: 4"};
  CHECK(run(hand_over, "") == 0);
  CHECK(out() == "b leads now.\n");
  CHECK(run(pause_cluster, true) == 0);
  CHECK(request() == "paused: true");
  CHECK(run(rotate_keys, true) == 0);
  CHECK(request().starts_with("request_id: "));
  CHECK(request().ends_with("all: true"));
}

TEST_CASE_FIXTURE(Desk, "collected logs stay inside their archive, whatever the nodes call them") {
  cluster.answers = {R"(nodes {node: '..' outcome: NODE_OUTCOME_OK
                               files {name: '/etc/x' content: 'one'} files {name: '_etc_x' content: 'two'}}
                        nodes {node: 'w' outcome: NODE_OUTCOME_TIMEOUT})"};
  std::ofstream(files / "logs.tar") << "older";
  CHECK(run(collect_logs, CollectOptions{files / "logs.tar", {"w"}, 2000}) == 1);
  CHECK(request() == R"(nodes: "w" timeout_ms: 2000)");
  CHECK(out().contains("w     timeout"));
  CHECK(is_private(files / "logs.tar"));
  REQUIRE(std::system(("tar -xf " + files / "logs.tar" + " -C " + files / ".").c_str()) == 0);
  CHECK(text_in(files / "_../_etc_x") == "one");
  CHECK(text_in(files / "_../_etc_x~2") == "two");
}

TEST_CASE_FIXTURE(Desk, "settings go by their written names, and a bad one stops them all") {
  CHECK(run(set_settings, Names{"spawn-peers=5", "lost-link-grace=5"}) == 2);
  CHECK(run(reset_settings, Names{"spawn-pears"}) == 2);
  CHECK(cluster.requests.empty());

  cluster.answers = {"settings {lost_link_grace_ms: 300000}", "", "version: 3"};
  CHECK(run(set_settings, Names{"lost-link-grace=5m"}) == 0);
  CHECK(request() == "set { lost_link_grace_ms: 300000 }");
  CHECK(out() == "SETTING          VALUE  SOURCE\nlost-link-grace  5m     set; the default is 2m\n");
  CHECK(run(reset_settings, Names{"lost-link-grace"}) == 0);
  CHECK(request() == R"(reset: "lost_link_grace_ms")");
  global.json = true;
  CHECK(run(list_settings) == 0);
  CHECK(out().contains(R"({"name":"lost-link-grace","value":"2m","default":"2m","is_default":true})"));
}

TEST_CASE_FIXTURE(Desk, "a reload reports each node") {
  cluster.answers = {
      R"(nodes {node: 'a' outcome: NODE_OUTCOME_OK changed: ['slots', 'labels'] needs_restart: 'advertise'}
                        nodes {node: 'b' errors: 'b.yml:1:1: bad'})"};
  CHECK(run(reload_config, Names{}) == 1);
  CHECK(out() == "a  ok\n  changed: slots, labels\n  needs a restart: advertise\nb  error\n  b.yml:1:1: bad\n");
}

TEST_CASE_FIXTURE(Desk, "a secret comes from standard input, and is never printed") {
  std::ofstream(home / "in") << "hunter2\n";
  cluster.answers = {"", "secrets {name: 'A'} next_page_token: 'p'", "secrets {name: 'B'}", ""};
  CHECK(run(set_secret, SecretOptions{"A", "repo/a/b"}) == 0);
  CHECK(request() == R"(scope: "repo/a/b" name: "A" value: "hunter2")");
  CHECK(out() == "Secret A is set for repo/a/b.\n");
  CHECK(run(set_secret, SecretOptions{"A=hunter2"}) == 2);
  CHECK_FALSE(err().contains("hunter2"));
  CHECK(run(list_secrets) == 0);
  CHECK(request() == R"(page_token: "p")");
  CHECK(std::ranges::count(out(), '\n') == 3);
  CHECK(run(delete_secret, SecretOptions{"A"}) == 0);
  CHECK(request() == R"(name: "A")");
}

TEST_CASE_FIXTURE(Desk, "the cluster gets the public half of a recovery key that is on disk") {
  CHECK(run(create_recovery_key, files / "key") == 0);
  const std::string first = cluster.public_key;
  CHECK(run(create_recovery_key, files / "key") == 1);
  CHECK(cluster.public_key == first);
  CHECK(is_private(files / "key"));
  CHECK(security::envelope_public_key(security::decode_recovery_key(text_in(files / "key")).value()) == first);
}

TEST_CASE_FIXTURE(Desk, "a backup starts over after an outage, and one that fails leaves nothing") {
  cluster.backup_endings = {grpc::INTERNAL, grpc::UNAVAILABLE, grpc::OK};
  CHECK(run(create_backup, files / "backup") == 1);
  CHECK(files.size() == 0);
  CHECK(run(create_backup, files / "backup") == 0);
  CHECK(run(create_backup, files / "backup") == 1);
  CHECK(text_in(files / "backup") == "abab");
  CHECK(is_private(files / "backup"));
  CHECK(files.size() == 1);
}

TEST_CASE("a new file does not replace one that appears while it is written") {
  const Scratch files;
  Result<NewFile> file = NewFile::create(files / "name");
  std::ofstream(files / "name") << "theirs";
  CHECK_FALSE(file.value().commit());
  CHECK(text_in(files / "name") == "theirs");
}

TEST_CASE_FIXTURE(Desk, "an earlier attempt of a job that waits for its next has steps and a log") {
  const std::string retried =
      "run {id: '7' attempt: 1} jobs {id: 'a' name: 'a' status: STATUS_QUEUED run_attempt: 1 attempt: 2}";
  cluster.answers = {retried, "steps {name: 'make'}", retried,
                     "entries {data: 'one'} entries {kind: CUT data: 'Lost.'}", retried};
  CHECK(run(show_status, StatusOptions{"7", "a", 1}) == 0);
  CHECK(request().ends_with("run_attempt: 1 attempt: 1"));
  CHECK(out().contains("queued, attempt 2"));
  CHECK(out().contains("Steps of attempt 1"));
  CHECK(run(show_logs, LogsOptions{.run = "7", .raw = true, .job_attempt = 1}) == 0);
  CHECK(out() == "one");
  CHECK(err() == "Lost.\n");
  CHECK(run(show_logs, LogsOptions{.run = "7", .job_attempt = 3}) == 1);
  CHECK(err().contains("the latest is 2"));
}

TEST_CASE_FIXTURE(Desk, "check tells a node config from a workflow") {
  std::ofstream(files / "good.yml") << "slots: 2\n";
  std::ofstream(files / "bad.yml") << "slot: 2\n";
  CHECK(run(check_files, Names{files / "good.yml"}) == 0);
  CHECK(run(check_files, Names{files / "bad.yml"}) == 2);
  CHECK(err().ends_with("bad.yml:1:1: unknown key 'slot'; did you mean 'slots'?\n"));
}

}  // namespace
}  // namespace troupe::cli

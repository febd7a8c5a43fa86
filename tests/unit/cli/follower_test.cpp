#include "cli/follow/follower.hpp"

#include <doctest/doctest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <random>

#include "cli/file.hpp"
#include "cli/view/status.hpp"
#include "cli/view/text.hpp"
#include "loopback_server.hpp"
#include "messages.hpp"
#include "proto/admin.grpc.pb.h"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;

// A run that the test moves on between the client's calls. Its pages are small, and it may break off any call.
class StagedRun : public v1::Admin::Service {
 public:
  void set(const v1::Job& job) {
    jobs_[job.id()] = job;
    changes_.push_back(job.id());
  }
  void write(const std::string& job, const v1::LogEntry& entry) {
    logs_[{job, attempt_of(jobs_[job])}].push_back(entry);
  }
  void set_attempt(const std::string& name, uint32_t attempt, v1::Status status) {
    v1::Job job = job_of(name, status);
    job.set_attempt(attempt);
    set(job);
  }
  void end() { status_ = v1::STATUS_SUCCESS; }
  void break_calls(uint32_t one_in) { break_one_in_ = one_in; }

  size_t log_reads = 0;
  size_t reads_behind = 0;  // So many are answered as by a coordinator that holds less than was asked for.
  std::vector<std::string> request_ids;
  std::vector<grpc::StatusCode> submit_answers;
  std::string uploaded;

 private:
  static constexpr size_t kPageSize = 3;

  bool breaks() { return break_one_in_ != 0 && random_() % break_one_in_ == 0; }
  static grpc::Status stopping() { return {grpc::UNAVAILABLE, "stopping"}; }

  grpc::Status GetRun(grpc::ServerContext*, const v1::GetRunRequest* request, v1::GetRunResponse* page) override {
    page->mutable_run()->set_status(status_);
    page->set_cursor(changes_.size());
    auto job = jobs_.lower_bound(request->page_token());
    for (size_t count = 0; job != jobs_.end() && count < kPageSize; ++job, ++count) *page->add_jobs() = job->second;
    if (job != jobs_.end()) page->set_next_page_token(job->first);
    return grpc::Status::OK;
  }

  grpc::Status WatchRun(grpc::ServerContext*, const v1::WatchRunRequest* request, v1::WatchRunResponse* page) override {
    if (breaks()) return stopping();
    page->mutable_run()->set_status(status_);
    page->set_cursor(std::min(request->cursor() + kPageSize, changes_.size()));
    page->set_more(page->cursor() < changes_.size());
    for (size_t next = request->cursor(); next < page->cursor(); ++next) *page->add_jobs() = jobs_[changes_[next]];
    return grpc::Status::OK;
  }

  grpc::Status ReadLog(grpc::ServerContext*, const v1::ReadLogRequest* request,
                       grpc::ServerWriter<v1::LogPage>* writer) override {
    ++log_reads;
    if (reads_behind > 0) {
      --reads_behind;
      v1::LogPage nothing;
      nothing.set_next_offset(request->offset());
      writer->Write(nothing);
      return grpc::Status::OK;
    }
    const v1::Job& job = jobs_[request->job().job()];
    const std::vector<v1::LogEntry>& log = logs_[{job.id(), request->job().attempt()}];
    for (size_t offset = request->offset();;) {
      if (breaks()) return stopping();
      v1::LogPage page;
      for (size_t count = 0; offset < log.size() && count < kPageSize; ++count) *page.add_entries() = log[offset++];
      page.set_next_offset(offset);
      page.set_complete(offset == log.size() && (has_ended(job.status()) || request->job().attempt() < job.attempt()));
      if (!writer->Write(page) || offset == log.size()) return grpc::Status::OK;
    }
  }

  grpc::Status Submit(grpc::ServerContext*, const v1::SubmitRequest* request, v1::SubmitResponse* response) override {
    request_ids.push_back(request->request_id());
    response->set_run("7");
    return {submit_answers[std::min(request_ids.size(), submit_answers.size()) - 1], "no"};
  }

  grpc::Status UploadSnapshot(grpc::ServerContext* context, grpc::ServerReader<v1::SnapshotChunk>* reader,
                              v1::Snapshot* snapshot) override {
    std::string archive;
    for (v1::SnapshotChunk chunk; reader->Read(&chunk);) {
      if (breaks()) return stopping();
      archive += chunk.data();
    }
    if (!context->IsCancelled()) uploaded = archive;
    snapshot->set_digest("abc");
    return grpc::Status::OK;
  }

  v1::Status status_ = v1::STATUS_RUNNING;
  std::map<std::string, v1::Job> jobs_;
  std::map<std::pair<std::string, uint32_t>, std::vector<v1::LogEntry>> logs_;
  std::vector<std::string> changes_;
  uint32_t break_one_in_ = 0;
  std::mt19937 random_{3};
};

struct Stage {
  static std::string content_of(const Descriptor& file) {
    lseek(file.get(), 0, SEEK_SET);
    return read_all(file, 1 << 30).value();
  }

  void finish_job(const std::string& name, const std::vector<v1::LogEntry>& log) {
    for (const v1::LogEntry& entry : log) run.write(name, entry);
    run.set(job_of(name, v1::STATUS_SUCCESS));
  }

  void follow(const FollowOptions& options) { REQUIRE(Follower(client, console, options).follow_to_end()); }

  StagedRun run;
  LoopbackServer server{run};
  Client client{server.admin()};
  Descriptor out{memfd_create("out", 0)};
  Descriptor err{memfd_create("err", 0)};
  Console console{out.get(), err.get()};
};

TEST_CASE_FIXTURE(Stage, "every line of every job is printed once and in order, though calls break") {
  run.break_calls(12);
  std::map<std::string, std::string> written = {{"a", ""}, {"b", ""}, {"c", ""}, {"d", ""}};
  for (const auto& [name, text] : written) run.set(job_of(name, v1::STATUS_RUNNING));

  Follower follower(client, console, {.logs = LogFormat::kInline});
  std::mt19937 random(4);
  for (int round = 0; round < 600; ++round) {
    const std::string name(1, 'a' + random() % (round < 300 ? 4 : 3));
    const std::string piece = std::to_string(round) + (random() % 2 == 0 ? "\n" : "");
    run.write(name, entry_of(piece));
    written[name] += piece;
    if (round == 300) run.set(job_of("d", v1::STATUS_FAILURE));
    if (random() % 10 == 0) REQUIRE(follower.advance());
  }
  for (const char* name : {"a", "b", "c"}) run.set(job_of(name, v1::STATUS_SUCCESS));
  run.end();
  REQUIRE(follower.follow_to_end());

  std::map<std::string, std::string> printed;
  const std::string output = content_of(out);
  for (std::string_view rest = output; !rest.empty();) {
    const std::string line(take_line(rest));
    printed[line.substr(0, 1)] += line.substr(std::string_view("a │ ").size()) + '\n';
  }
  for (const auto& [name, text] : written) CHECK(printed[name] == (text.ends_with('\n') ? text : text + '\n'));
}

TEST_CASE_FIXTURE(Stage, "raw logs are exactly what the steps wrote, job after job") {
  run.set(job_of("a", v1::STATUS_RUNNING));
  run.write("a", entry_of("Build", v1::LogEntry::STEP));
  run.write("a", entry_of("a1\xff"));
  finish_job("b", {entry_of("::debug::b\n", v1::LogEntry::COMMAND)});
  Follower follower(client, console, {.logs = LogFormat::kRaw});
  REQUIRE(follower.advance());
  finish_job("a", {entry_of("a2")});
  run.end();
  REQUIRE(follower.follow_to_end());
  CHECK(content_of(out) ==
        "a1\xff"
        "a2::debug::b\n");
}

TEST_CASE_FIXTURE(Stage, "a lone job's output passes untouched, and Troupe's own words go to standard error") {
  const std::string long_line = std::string(300'000, 'x') + "\x1b[1m\xff";
  finish_job(
      "a", {entry_of("Build", v1::LogEntry::STEP), entry_of("make\nmake test", v1::LogEntry::NOTE), entry_of(long_line),
            entry_of(long_line + "\n"), entry_of("::set-output name=a::b\n::warning::old\n", v1::LogEntry::COMMAND)});
  run.end();
  follow({.logs = LogFormat::kProgress});
  CHECK(content_of(out) == long_line + long_line + "\nwarning: old\n");
  CHECK(content_of(err) == "▶ Build\n  make\n  make test\n");
}

TEST_CASE_FIXTURE(Stage, "attempts follow each other with a line between, even one that was never seen to run") {
  run.set_attempt("a", 1, v1::STATUS_RUNNING);
  run.write("a", entry_of("one\n"));
  Follower follower(client, console, {.logs = LogFormat::kInline});
  REQUIRE(follower.advance());
  run.write("a", entry_of("half"));
  run.write("a", entry_of("The node was lost.", v1::LogEntry::CUT));
  run.set_attempt("a", 2, v1::STATUS_RUNNING);
  run.write("a", entry_of("two\n"));
  run.set_attempt("a", 3, v1::STATUS_SUCCESS);
  run.write("a", entry_of("three\n"));
  run.end();
  run.reads_behind = 2;
  REQUIRE(follower.follow_to_end());
  CHECK(content_of(out) ==
        "one\nhalf\nThe node was lost.\n↻ Retrying as attempt 2.\ntwo\n↻ Retrying as attempt 3.\nthree\n");
}

TEST_CASE_FIXTURE(Stage, "following starts at the latest attempt, unless every one is asked for") {
  run.write("a", entry_of("one "));
  run.set_attempt("a", 2, v1::STATUS_SUCCESS);
  run.write("a", entry_of("two "));
  run.end();
  follow({.logs = LogFormat::kRaw});
  follow({.logs = LogFormat::kRaw, .every_attempt = true});
  CHECK(content_of(out) == "two one two ");
}

TEST_CASE_FIXTURE(Stage,
                  "no byte is repeated or dropped through retries, broken calls and coordinators that are behind") {
  run.break_calls(8);
  uint32_t attempt = 1;
  run.set_attempt("a", attempt, v1::STATUS_RUNNING);
  Follower follower(client, console, {.logs = LogFormat::kRaw});
  REQUIRE(follower.advance());
  std::string written;
  std::mt19937 random(5);
  for (int round = 0; round < 200; ++round) {
    const bool retries = random() % 20 == 0;
    if (retries) run.set_attempt("a", ++attempt, v1::STATUS_QUEUED);
    if (random() % 30 == 0) run.reads_behind = 2;
    if (random() % 10 == 0) REQUIRE(follower.advance());
    if (retries) run.set_attempt("a", attempt, v1::STATUS_RUNNING);
    run.write("a", entry_of(std::to_string(round)));
    written += std::to_string(round);
  }
  run.set_attempt("a", attempt, v1::STATUS_SUCCESS);
  run.end();
  run.reads_behind = 2;
  REQUIRE(follower.follow_to_end());
  CHECK(attempt > 2);
  CHECK(content_of(out) == written);
}

TEST_CASE_FIXTURE(Stage, "following one job ends with that job") {
  run.set(job_of("slow", v1::STATUS_RUNNING));
  run.write("slow", entry_of("other\n"));
  finish_job("quick", {entry_of("done")});
  follow({.job = "quick", .logs = LogFormat::kInline});
  CHECK(content_of(out) == "done\n");
}

TEST_CASE_FIXTURE(Stage, "jobs that wait, are skipped or have been printed cost no calls") {
  for (int job = 0; job < 300; ++job) run.set(job_of(std::to_string(job), v1::STATUS_QUEUED));
  Follower follower(client, console, {.logs = LogFormat::kInline});
  for (int job = 0; job < 10; ++job) {
    finish_job(std::to_string(job), {entry_of("hello\n")});
    run.set(job_of(std::to_string(job + 100), v1::STATUS_SKIPPED));
    REQUIRE(follower.advance());
  }
  CHECK(run.log_reads == 10);
}

TEST_CASE_FIXTURE(Stage, "following stops when standard output fails") {
  run.set(job_of("a", v1::STATUS_RUNNING));
  run.write("a", entry_of("line\n"));
  Console closed(-1, err.get());
  const Result<> followed = Follower(client, closed, {.logs = LogFormat::kRaw}).follow_to_end();
  REQUIRE_FALSE(followed);
  CHECK(followed.error().message.contains("standard output"));
}

TEST_CASE_FIXTURE(Stage, "a submit is repeated under one request id") {
  run.submit_answers = {grpc::UNAVAILABLE, grpc::RESOURCE_EXHAUSTED, grpc::OK};
  CHECK(client.submit({}).value_or("") == "7");
  REQUIRE_FALSE(run.request_ids.front().empty());
  CHECK(run.request_ids == std::vector(3, run.request_ids.front()));
}

TEST_CASE_FIXTURE(Stage, "a first call that breaks off gets the long patience") {
  run.submit_answers = {grpc::UNAVAILABLE, grpc::OK};
  CHECK(Client(server.admin(), {.at_first = 0ms}).submit({}).value_or("") == "7");
}

TEST_CASE_FIXTURE(Stage, "giving up says that the run may exist, if the cluster was ever reached") {
  const Patience none{.at_first = 0ms, .once_connected = 0ms};
  run.submit_answers = {grpc::UNAVAILABLE};
  CHECK(Client(server.admin(), none).submit({}).error().message.contains("troupe runs"));
  v1::Admin::Service idle;
  security::Profile stranger = server.admin();
  stranger.credential = LoopbackServer(idle).admin().credential;
  CHECK_FALSE(Client(stranger, none).submit({}).error().message.contains("troupe runs"));
}

TEST_CASE_FIXTURE(Stage, "each refusal has its exit code") {
  Client hasty(server.admin(), {.at_first = 0ms, .once_connected = 0ms});
  const std::map<grpc::StatusCode, Exit> exits = {
      {grpc::INVALID_ARGUMENT, Exit::kUsage},   {grpc::FAILED_PRECONDITION, Exit::kFailed},
      {grpc::NOT_FOUND, Exit::kFailed},         {grpc::UNAUTHENTICATED, Exit::kFailed},
      {grpc::PERMISSION_DENIED, Exit::kFailed}, {grpc::RESOURCE_EXHAUSTED, Exit::kFailed},
      {grpc::UNAVAILABLE, Exit::kUnreachable}};
  for (const auto& [code, exit] : exits) {
    run.submit_answers = {code};
    CHECK(hasty.submit({}).error().exit == exit);
  }
}

TEST_CASE_FIXTURE(Stage, "an upload that breaks starts again, and one whose source fails is not completed") {
  run.break_calls(2);
  int starts = 0;
  const auto digest = client.upload_snapshot([&](const Client::ByteSink& sink) -> Result<> {
    ++starts;
    return sink("one") && sink("two") ? Result<>() : fail(Exit::kFailed, "interrupted");
  });
  CHECK(digest.value_or("") == "abc");
  CHECK(starts > 1);
  CHECK(run.uploaded == "onetwo");

  run.break_calls(0);
  const auto failed = client.upload_snapshot([](const Client::ByteSink& sink) -> Result<> {
    sink("half");
    return fail(Exit::kFailed, "unreadable");
  });
  CHECK(failed.error().message == "unreadable");
}

}  // namespace
}  // namespace troupe::cli

#include "cli/client.hpp"

#include <fmt/format.h>
#include <grpc/support/log.h>
#include <grpcpp/channel.h>

#include <algorithm>
#include <optional>
#include <thread>

#include "proto/admin.grpc.pb.h"
#include "runtime/transport/channel.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;
using Stub = v1::Admin::Stub;

constexpr size_t kRequestIdBytes = 16;
constexpr uint32_t kActorPageSize = 1000;
constexpr auto kExplainInterval = 2s;

// A server that shuts down cancels the calls in progress.
bool is_outage(const grpc::Status& status) {
  return status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED;
}

std::shared_ptr<grpc::Channel> dial(const security::Profile& profile) {
  // What gRPC would log, a failed call reports.
  gpr_set_log_function([](gpr_log_func_args*) {});
  // Never destroyed, so that no command waits for gRPC to shut down.
  static auto& channels = *new std::vector<std::shared_ptr<grpc::Channel>>;
  return channels.emplace_back(transport::connect(profile));
}

// gRPC gives the chain of causes, of which the last says the most.
std::string_view root_cause(std::string_view message) {
  while (message.ends_with(": ")) message.remove_suffix(2);
  const size_t colon = message.rfind(": ");
  return colon == std::string_view::npos ? message : message.substr(colon + 2);
}

}  // namespace

class Client::Connection {
 public:
  Connection(std::shared_ptr<grpc::Channel> channel, std::string addresses, Patience patience)
      : channel_(std::move(channel)), stub_(channel_), addresses_(std::move(addresses)), patience_(patience) {}

  Stub& stub() { return stub_; }
  void on_outage(std::function<void(std::string_view)> tell) { tell_ = std::move(tell); }

  // An answer, or part of one, renews the patience.
  void note_answer() {
    connected_ = true;
    failing_since_.reset();
  }

  Result<> repeat(const std::function<grpc::Status(grpc::ClientContext&)>& attempt) {
    failing_since_.reset();
    bool told = false;
    for (auto pause = 10ms;; pause = std::min(pause * 2, 200ms)) {
      grpc::ClientContext context;
      const grpc::Status status = attempt(context);
      // A call that broke off may have been carried out, so what counts is whether it had a connection.
      connected_ = connected_ || !is_outage(status) || context.auth_context()->IsPeerAuthenticated();
      if (status.ok()) return {};
      if (!is_outage(status) && status.error_code() != grpc::RESOURCE_EXHAUSTED) return failure_of(status);

      const auto now = std::chrono::steady_clock::now();
      if (!failing_since_) failing_since_ = now;
      const auto failing_for = now - *failing_since_;
      if (failing_for >= (connected_ ? patience_.once_connected : patience_.at_first)) return failure_of(status);
      if (failing_for > 1s && connected_ && tell_ && !std::exchange(told, true)) {
        tell_(fmt::format("Waiting for the cluster: {}", root_cause(status.error_message())));
      }
      wait_for_server(pause);
    }
  }

  template <typename Request, typename Response>
  Result<Response> call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                        const Request& request) {
    Response response;
    const Result<> done =
        repeat([&](grpc::ClientContext& context) { return (stub_.*method)(&context, request, &response); });
    if (!done) return std::unexpected(done.error());
    return response;
  }

  // For a call that starts a run or an attempt.
  std::unexpected<Failure> in_doubt(Failure failure) const {
    if (failure.exit == Exit::kUnreachable && connected_) {
      failure.message += "\nThe run may have started. Look at `troupe runs` before you try again.";
    }
    return std::unexpected(std::move(failure));
  }

 private:
  // A channel makes no progress in connecting unless some thread waits on it.
  void wait_for_server(std::chrono::milliseconds pause) {
    std::this_thread::sleep_for(pause);
    if (!addresses_.empty()) channel_->WaitForConnected(std::chrono::system_clock::now() + 300ms);
  }

  std::unexpected<Failure> failure_of(const grpc::Status& status) const {
    if (status.error_code() == grpc::INVALID_ARGUMENT) return fail(Exit::kUsage, status.error_message());
    if (!is_outage(status) && status.error_message().empty()) {
      return fail(Exit::kFailed, fmt::format("the node refused the call with gRPC code {}", +status.error_code()));
    }
    if (!is_outage(status) || addresses_.empty()) return fail(Exit::kFailed, status.error_message());
    if (status.error_message().contains("certificate verify failed")) {
      return fail(
          Exit::kUnreachable,
          fmt::format("the node at {} is not of this profile's cluster; use the profile that it wrote", addresses_));
    }
    return fail(Exit::kUnreachable,
                fmt::format("cannot reach the cluster at {}: {}\nCheck that `troupe node` runs there, and that the "
                            "profile is the one that it wrote.",
                            addresses_, root_cause(status.error_message())));
  }

  std::shared_ptr<grpc::Channel> channel_;
  Stub stub_;
  std::string addresses_;  // Empty for a node in this process.
  Patience patience_;
  std::function<void(std::string_view)> tell_;
  bool connected_ = false;
  std::optional<std::chrono::steady_clock::time_point> failing_since_;
};

Client::Client(const security::Profile& profile, Patience patience)
    : connection_(
          std::make_unique<Connection>(dial(profile), fmt::to_string(fmt::join(profile.addresses, ", ")), patience)) {}

Client::Client(std::shared_ptr<grpc::Channel> channel)
    : connection_(std::make_unique<Connection>(std::move(channel), "", Patience{})) {}

Client::Client(Client&&) noexcept = default;
Client::~Client() = default;

void Client::on_outage(std::function<void(std::string_view)> tell) { connection_->on_outage(std::move(tell)); }

Result<std::string> Client::upload_snapshot(const std::function<Result<>(const ByteSink&)>& produce) {
  v1::Snapshot snapshot;
  Result<> produced;
  const Result<> sent = connection_->repeat([&](grpc::ClientContext& context) {
    const auto writer = connection_->stub().UploadSnapshot(&context, &snapshot);
    v1::SnapshotChunk chunk;
    bool open = true;
    produced = produce([&](std::string_view bytes) {
      chunk.mutable_data()->assign(bytes);
      return open = open && writer->Write(chunk);
    });
    if (open && !produced) {
      // The server must not take half an archive for a whole one.
      context.TryCancel();
      writer->Finish();
      return grpc::Status::OK;
    }
    writer->WritesDone();
    return writer->Finish();
  });
  if (!sent) return std::unexpected(sent.error());
  if (!produced) return std::unexpected(produced.error());
  return snapshot.digest();
}

Result<std::string> Client::submit(v1::SubmitRequest request) {
  request.set_request_id(security::random_hex(kRequestIdBytes));
  const auto response = connection_->call(&Stub::Submit, request);
  if (!response) return connection_->in_doubt(response.error());
  return response->run();
}

Result<v1::ListRunsResponse> Client::list_runs(uint32_t page_size, const std::string& page_token) {
  v1::ListRunsRequest request;
  request.set_page_size(page_size);
  request.set_page_token(page_token);
  return connection_->call(&Stub::ListRuns, request);
}

Result<v1::GetRunResponse> Client::get_run(const std::string& run, const std::string& page_token) {
  v1::GetRunRequest request;
  request.set_run(run);
  request.set_page_token(page_token);
  return connection_->call(&Stub::GetRun, request);
}

Result<v1::GetRunResponse> Client::get_whole_run(const std::string& run) {
  Result<v1::GetRunResponse> whole = get_run(run);
  while (whole && !whole->next_page_token().empty()) {
    Result<v1::GetRunResponse> page = get_run(run, whole->next_page_token());
    if (!page) return page;
    for (v1::Job& job : *page->mutable_jobs()) *whole->add_jobs() = std::move(job);
    whole->set_next_page_token(page->next_page_token());
  }
  return whole;
}

Result<v1::WatchRunResponse> Client::watch_run(const std::string& run, uint64_t cursor,
                                               std::chrono::milliseconds wait) {
  v1::WatchRunRequest request;
  request.set_run(run);
  request.set_cursor(cursor);
  request.set_wait_ms(wait.count());
  return connection_->call(&Stub::WatchRun, request);
}

Result<v1::Run> Client::wait_run(const std::string& run, std::function<bool(const v1::Run&)> explain) {
  v1::WaitRunRequest request;
  request.set_run(run);
  // The call is silent for as long as the run lasts, so each time that it breaks, another finds out whether the
  // cluster is there.
  for (bool slow = false;;) {
    const auto page = get_run(run);
    if (!page) return std::unexpected(page.error());
    if (page->run().status() > v1::STATUS_RUNNING) return page->run();
    if (slow && explain && explain(page->run())) explain = nullptr;

    grpc::ClientContext context;
    if (explain) context.set_deadline(std::chrono::system_clock::now() + kExplainInterval);
    v1::Run ended;
    const grpc::Status status = connection_->stub().WaitRun(&context, request, &ended);
    if (status.ok()) return ended;
    slow = status.error_code() == grpc::DEADLINE_EXCEEDED;
    if (!slow) std::this_thread::sleep_for(100ms);
  }
}

Result<v1::Run> Client::cancel_run(const std::string& run, bool force) {
  v1::CancelRunRequest request;
  request.set_run(run);
  request.set_force(force);
  return connection_->call(&Stub::CancelRun, request);
}

Result<v1::Run> Client::rerun(const std::string& run, bool all) {
  v1::RerunRequest request;
  request.set_request_id(security::random_hex(kRequestIdBytes));
  request.set_run(run);
  request.set_all(all);
  auto response = connection_->call(&Stub::Rerun, request);
  if (!response) return connection_->in_doubt(response.error());
  return response;
}

Result<v1::JobDetail> Client::get_job(const v1::GetJobRequest& request) {
  return connection_->call(&Stub::GetJob, request);
}

Result<> Client::read_log(v1::ReadLogRequest request, const std::function<bool(const v1::LogPage&)>& receive) {
  return connection_->repeat([&](grpc::ClientContext& context) {
    const auto reader = connection_->stub().ReadLog(&context, request);
    for (v1::LogPage page; reader->Read(&page);) {
      connection_->note_answer();
      request.set_offset(page.next_offset());
      request.clear_tail_bytes();
      if (receive(page)) continue;
      context.TryCancel();
      reader->Finish();
      return grpc::Status::OK;
    }
    const grpc::Status status = reader->Finish();
    return status.error_code() == grpc::NOT_FOUND ? grpc::Status::OK : status;
  });
}

Result<v1::ListActorsResponse> Client::list_actors(const std::string& kind, const std::string& page_token) {
  v1::ListActorsRequest request;
  request.set_kind(kind);
  request.set_page_size(kActorPageSize);
  request.set_page_token(page_token);
  return connection_->call(&Stub::ListActors, request);
}

Result<v1::Actor> Client::get_actor(const std::string& address) {
  v1::GetActorRequest request;
  request.set_address(address);
  return connection_->call(&Stub::GetActor, request);
}

Result<v1::ListDeadLettersResponse> Client::list_dead_letters() {
  return connection_->call(&Stub::ListDeadLetters, v1::ListDeadLettersRequest());
}

Result<> Client::settle_dead_letter(const std::string& id, v1::SettleDeadLetterRequest::Action action) {
  v1::SettleDeadLetterRequest request;
  request.set_id(id);
  request.set_action(action);
  const auto response = connection_->call(&Stub::SettleDeadLetter, request);
  if (!response) return std::unexpected(response.error());
  return {};
}

v1::GetJobRequest request_for(const std::string& run, const v1::Job& job) {
  v1::GetJobRequest request;
  request.set_run(run);
  request.set_job(job.id());
  request.set_run_attempt(job.run_attempt());
  return request;
}

}  // namespace troupe::cli

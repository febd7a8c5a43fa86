#include "cli/client.hpp"

#include <grpcpp/generic/generic_stub.h>

#include <stdexcept>
#include <thread>

#include "cli/connection.hpp"
#include "cli/new_file.hpp"
#include "proto/admin.grpc.pb.h"
#include "runtime/security/keys.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;
using google::protobuf::Message;
using Stub = v1::Admin::Stub;

constexpr size_t kRequestIdBytes = 16;
constexpr auto kExplainInterval = 2s;
// Each answer lists the coordinators, so a long wait learns of those that join meanwhile.
constexpr auto kLongestSilence = 10s;

template <typename Request, typename Response>
Result<Response> call_method(Connection& connection,
                             grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                             const Request& request) {
  Response response;
  const Result<> done = connection.repeat(
      [&](grpc::ClientContext& context) { return (connection.stub().*method)(&context, request, &response); });
  if (!done) return std::unexpected(done.error());
  return response;
}

std::string method_path(const Message& request, const Message& response) {
  const auto& service = *v1::Run::descriptor()->file()->FindServiceByName("Admin");
  for (int i = 0; i < service.method_count(); ++i) {
    const google::protobuf::MethodDescriptor& method = *service.method(i);
    if (method.input_type() == request.GetDescriptor() && method.output_type() == response.GetDescriptor()) {
      return "/" + service.full_name() + "/" + method.name();
    }
  }
  throw std::logic_error("no method answers " + request.GetTypeName() + " with " + response.GetTypeName());
}

}  // namespace

Client::Client(const security::Profile& profile, Patience patience, const std::filesystem::path& address_file)
    : connection_(std::make_unique<Connection>(profile, patience, address_file)) {}

Client::Client(std::shared_ptr<grpc::Channel> channel)
    : connection_(std::make_unique<Connection>(std::move(channel))) {}

Client::Client(Client&&) noexcept = default;
Client::~Client() = default;

void Client::persevere(Teller tell) { connection_->persevere(std::move(tell)); }

Result<> Client::call_into(const Message& request, Message& response) {
  const std::string path = method_path(request, response);
  return connection_->repeat([&](grpc::ClientContext& context) {
    grpc::CompletionQueue queue;
    grpc::TemplatedGenericStub<Message, Message> stub(connection_->channel());
    const auto call = stub.PrepareUnaryCall(&context, path, request, &queue);
    grpc::Status status;
    call->StartCall();
    call->Finish(&response, &status, &status);
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    return status;
  });
}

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
  request.set_request_id(new_request_id());
  const auto response = call_method(*connection_, &Stub::Submit, request);
  if (!response) return connection_->in_doubt(response.error());
  return response->run();
}

Result<v1::ListRunsResponse> Client::list_runs(uint32_t page_size, const std::string& page_token) {
  v1::ListRunsRequest request;
  request.set_page_size(page_size);
  request.set_page_token(page_token);
  return call_method(*connection_, &Stub::ListRuns, request);
}

Result<v1::GetRunResponse> Client::get_run(const std::string& run, const std::string& page_token) {
  v1::GetRunRequest request;
  request.set_run(run);
  request.set_page_token(page_token);
  return call_method(*connection_, &Stub::GetRun, request);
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
  return call_method(*connection_, &Stub::WatchRun, request);
}

Result<v1::Run> Client::wait_run(const std::string& run, std::function<bool(const v1::Run&)> explain) {
  v1::WaitRunRequest request;
  request.set_run(run);
  // The call is silent for as long as the run lasts, so each time that it breaks, another finds out whether the
  // cluster is there.
  std::chrono::steady_clock::time_point not_before;
  for (bool slow = false;;) {
    const auto page = get_run(run);
    if (!page) return std::unexpected(page.error());
    if (page->run().status() > v1::STATUS_RUNNING) return page->run();
    if (slow && explain && explain(page->run())) explain = nullptr;

    std::this_thread::sleep_until(not_before);
    not_before = std::chrono::steady_clock::now() + 100ms;
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + (explain ? kExplainInterval : kLongestSilence));
    v1::Run ended;
    const grpc::Status status = connection_->stub().WaitRun(&context, request, &ended);
    if (status.ok()) return ended;
    if (status.error_code() == grpc::UNAUTHENTICATED || status.error_code() == grpc::PERMISSION_DENIED) {
      return fail(Exit::kFailed, status.error_message());
    }
    slow = status.error_code() == grpc::DEADLINE_EXCEEDED;
  }
}

Result<v1::Run> Client::cancel_run(const std::string& run, bool force) {
  v1::CancelRunRequest request;
  request.set_run(run);
  request.set_force(force);
  return call_method(*connection_, &Stub::CancelRun, request);
}

Result<v1::Run> Client::rerun(const std::string& run, bool all) {
  v1::RerunRequest request;
  request.set_request_id(new_request_id());
  request.set_run(run);
  request.set_all(all);
  auto response = call_method(*connection_, &Stub::Rerun, request);
  if (!response) return connection_->in_doubt(response.error());
  return response;
}

Result<v1::JobDetail> Client::get_job(const v1::GetJobRequest& request) {
  return call_method(*connection_, &Stub::GetJob, request);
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

Result<uint64_t> Client::download_backup(NewFile& file) {
  uint64_t bytes = 0;
  Result<> written;
  const Result<> received = connection_->repeat([&](grpc::ClientContext& context) {
    bytes = 0;
    written = file.clear();
    const auto reader = connection_->stub().Backup(&context, v1::BackupRequest());
    for (v1::Bytes chunk; written && reader->Read(&chunk); bytes += chunk.data().size()) {
      written = file.append(chunk.data());
    }
    if (!written) context.TryCancel();
    const grpc::Status status = reader->Finish();
    return written ? status : grpc::Status::OK;
  });
  if (!received) return std::unexpected(received.error());
  if (!written) return std::unexpected(written.error());
  return bytes;
}

std::string new_request_id() { return security::random_hex(kRequestIdBytes); }

v1::GetJobRequest request_for(const std::string& run, const v1::Job& job) {
  v1::GetJobRequest request;
  request.set_run(run);
  request.set_job(job.id());
  request.set_run_attempt(job.run_attempt());
  request.set_attempt(job.attempt());
  return request;
}

}  // namespace troupe::cli

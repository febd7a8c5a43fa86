#include "actors/api/grpc_service.hpp"

#include <optional>

#include "proto/admin.grpc.pb.h"
#include "runtime/transport/server.hpp"

namespace troupe::actors {
namespace {

using entity::Refusal;
using Context = grpc::CallbackServerContext;
using Unary = grpc::ServerUnaryReactor;

// Above the limit that clients apply to the files, which leaves room for the archive's own headers.
constexpr uint64_t kMaxSnapshotBytes = uint64_t{5} << 30;

grpc::Status to_status(const Refusal& refusal) {
  switch (refusal.code) {
    case Refusal::Code::invalid:
      return {grpc::INVALID_ARGUMENT, refusal.message};
    case Refusal::Code::refused:
      return {grpc::FAILED_PRECONDITION, refusal.message};
    case Refusal::Code::not_found:
      return {grpc::NOT_FOUND, refusal.message};
    case Refusal::Code::busy:
      return {grpc::RESOURCE_EXHAUSTED, refusal.message};
    case Refusal::Code::unavailable:
      return {grpc::UNAVAILABLE, refusal.message};
    case Refusal::Code::internal:
      break;
  }
  return {grpc::INTERNAL, refusal.message};
}

// A status travels in a header, of which clients take only so much.
grpc::Status refusal_status(Refusal refusal) {
  refusal.message.resize(std::min<size_t>(refusal.message.size(), 2048));
  return to_status(refusal);
}

grpc::Status not_an_admin() { return {grpc::PERMISSION_DENIED, "this call needs an admin's certificate"}; }

class SnapshotReceiver final : public grpc::ServerReadReactor<v1::SnapshotChunk> {
 public:
  SnapshotReceiver(Admin& admin, Context& context, v1::Snapshot& response)
      : admin_(admin), context_(context), response_(response) {}

  void OnReadDone(bool more) override {
    admin_.in_background([this, more] {
      try {
        take(more);
      } catch (const std::filesystem::filesystem_error& error) {
        Finish({grpc::INTERNAL, "cannot store the snapshot: " + error.code().message()});
      }
    });
  }
  void OnDone() override { delete this; }

  void read() { StartRead(&chunk_); }

 private:
  void take(bool more) {
    if (context_.IsCancelled()) return Finish(grpc::Status::CANCELLED);
    if (!draft_) draft_.emplace(admin_.blobs());
    if (!more) {
      response_.set_digest(draft_->finish());
      return Finish(grpc::Status::OK);
    }
    bytes_ += chunk_.data().size();
    if (bytes_ > kMaxSnapshotBytes)
      return Finish({grpc::FAILED_PRECONDITION, "the snapshot is past the limit of 5 GiB"});
    draft_->append(chunk_.data());
    read();
  }

  Admin& admin_;
  Context& context_;
  v1::Snapshot& response_;
  v1::SnapshotChunk chunk_;
  std::optional<storage::BlobStore::Draft> draft_;
  uint64_t bytes_ = 0;
};

class LogSender final : public grpc::ServerWriteReactor<v1::LogPage> {
 public:
  void send(Answered<Admin::OpenLog> log) {
    if (!log) return Finish(refusal_status(log.error()));
    log_.emplace(*std::move(log));
    OnWriteDone(true);
  }

  void OnWriteDone(bool delivered) override {
    if (!delivered) return Finish(grpc::Status::CANCELLED);
    try {
      page_ = log_->reader.next_page();
    } catch (const std::filesystem::filesystem_error& error) {
      return Finish({grpc::INTERNAL, error.what()});
    }
    if (!log_->reader.at_end()) return StartWrite(&page_);
    page_.set_complete(log_->complete);
    StartWriteAndFinish(&page_, {}, grpc::Status::OK);
  }
  void OnDone() override { delete this; }

 private:
  std::optional<Admin::OpenLog> log_;
  v1::LogPage page_;
};

class AdminService final : public v1::Admin::CallbackService {
 public:
  AdminService(Admin& admin, Callers callers) : admin_(admin), callers_(callers) {}

#define TROUPE_UNARY(Method, Request, Response)                                                  \
  Unary* Method(Context* context, const v1::Request* request, v1::Response* response) override { \
    return unary(*context, *request, *response);                                                 \
  }
  TROUPE_UNARY(Submit, SubmitRequest, SubmitResponse)
  TROUPE_UNARY(ListRuns, ListRunsRequest, ListRunsResponse)
  TROUPE_UNARY(GetRun, GetRunRequest, GetRunResponse)
  TROUPE_UNARY(WatchRun, WatchRunRequest, WatchRunResponse)
  TROUPE_UNARY(WaitRun, WaitRunRequest, Run)
  TROUPE_UNARY(CancelRun, CancelRunRequest, Run)
  TROUPE_UNARY(Rerun, RerunRequest, Run)
  TROUPE_UNARY(GetJob, GetJobRequest, JobDetail)
  TROUPE_UNARY(ListActors, ListActorsRequest, ListActorsResponse)
  TROUPE_UNARY(GetActor, GetActorRequest, Actor)
  TROUPE_UNARY(ListDeadLetters, ListDeadLettersRequest, ListDeadLettersResponse)
  TROUPE_UNARY(SettleDeadLetter, SettleDeadLetterRequest, SettleDeadLetterResponse)
#undef TROUPE_UNARY

  grpc::ServerReadReactor<v1::SnapshotChunk>* UploadSnapshot(Context* context, v1::Snapshot* response) override {
    auto* receiver = new SnapshotReceiver(admin_, *context, *response);
    admits(*context) ? receiver->read() : receiver->Finish(not_an_admin());
    return receiver;
  }

  grpc::ServerWriteReactor<v1::LogPage>* ReadLog(Context* context, const v1::ReadLogRequest* request) override {
    auto* sender = new LogSender;
    if (admits(*context)) {
      admin_.call(*request, std::bind_front(&LogSender::send, sender));
    } else {
      sender->Finish(not_an_admin());
    }
    return sender;
  }

 private:
  bool admits(const Context& context) const {
    return callers_ == Callers::this_process || transport::is_admin(*context.auth_context());
  }

  template <class Request, class Response>
  Unary* unary(Context& context, const Request& request, Response& response) {
    Unary* reactor = context.DefaultReactor();
    admits(context) ? serve(context, *reactor, request, response) : reactor->Finish(not_an_admin());
    return reactor;
  }

  template <class Request, class Response>
  void serve(Context& context, Unary& reactor, const Request& request, Response& response) {
    admin_.call(request, Answer<Response>([&, this](Answered<Response> answer) {
                  if (!answer) return reactor.Finish(refusal_status(answer.error()));
                  // Waiting in short stretches lets go of a client that has left.
                  if constexpr (std::same_as<Request, v1::WaitRunRequest>) {
                    if (answer->ended_unix_ms() == 0 && !context.IsCancelled()) {
                      return serve(context, reactor, request, response);
                    }
                  }
                  response = *std::move(answer);
                  reactor.Finish(grpc::Status::OK);
                }));
  }

  Admin& admin_;
  const Callers callers_;
};

}  // namespace

std::shared_ptr<grpc::Service> make_grpc_service(Admin& admin, Callers callers) {
  return std::make_shared<AdminService>(admin, callers);
}

}  // namespace troupe::actors

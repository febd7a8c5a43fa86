#include "actors/node/remote.hpp"

#include <grpcpp/channel.h>

#include <map>

#include "actors/node/wire.hpp"
#include "proto/node.grpc.pb.h"
#include "runtime/transport/channel.hpp"

namespace troupe::actors {
namespace {

using Code = entity::Refusal::Code;

constexpr std::array<std::pair<Code, grpc::StatusCode>, 7> kStatusCodes{{{Code::invalid, grpc::INVALID_ARGUMENT},
                                                                         {Code::refused, grpc::FAILED_PRECONDITION},
                                                                         {Code::not_found, grpc::NOT_FOUND},
                                                                         {Code::busy, grpc::RESOURCE_EXHAUSTED},
                                                                         {Code::unavailable, grpc::UNAVAILABLE},
                                                                         {Code::internal, grpc::INTERNAL},
                                                                         {Code::denied, grpc::PERMISSION_DENIED}}};

class DialledLine final : public StreamLine<grpc::ClientBidiReactor<v1::Packets, v1::Packets>> {
 public:
  static std::shared_ptr<Line> open(v1::Node::Stub& stub, Listener listener) {
    auto line = std::make_shared<DialledLine>();
    line->context_.set_wait_for_ready(true);
    stub.async()->Link(&line->context_, line.get());
    line->AddHold();
    line->listen(line, std::move(listener));
    line->StartCall();
    return line;
  }

  void OnDone(const grpc::Status& status) override { done(to_refusal(status)); }

 private:
  void end(const std::optional<entity::Refusal>& why, bool /*writing*/) override {
    if (why) context_.TryCancel();
    RemoveHold();
  }

  grpc::ClientContext context_;
};

}  // namespace

// A status travels in a header, of which clients take only so much.
grpc::Status to_status(const entity::Refusal& refusal) {
  return {std::ranges::find(kStatusCodes, refusal.code, &std::pair<Code, grpc::StatusCode>::first)->second,
          refusal.message.substr(0, 2048)};
}

entity::Refusal to_refusal(const grpc::Status& status) {
  const auto* known = std::ranges::find(kStatusCodes, status.error_code(), &std::pair<Code, grpc::StatusCode>::second);
  return {known == kStatusCodes.end() ? Code::unavailable : known->first, status.error_message()};
}

class Remote::Connection {
 public:
  // A call that can be broken off while this lives.
  struct Call {
    Call(std::shared_ptr<Connection> through, bool forwarded) : connection(std::move(through)) {
      const std::scoped_lock lock(connection->mutex_);
      if (connection->closed_) context.TryCancel();
      connection->calls_[&context] = forwarded;
    }
    Call(const Call&) = delete;
    ~Call() {
      const std::scoped_lock lock(connection->mutex_);
      connection->calls_.erase(&context);
    }

    entity::Reply reply(const grpc::Status& status) const {
      return status.ok() ? unpack_received(response) : std::unexpected(to_refusal(status));
    }

    std::shared_ptr<Connection> connection;
    grpc::ClientContext context;
    v1::NodeCall request;
    v1::Packed response;
  };

  explicit Connection(const security::Profile& profile) : stub(transport::connect(profile)) {}

  void cancel(bool all) {
    const std::scoped_lock lock(mutex_);
    closed_ = closed_ || all;
    for (const auto& [context, forwarded] : calls_) {
      if (all || forwarded) context->TryCancel();
    }
  }

  v1::Node::Stub stub;

 private:
  std::mutex mutex_;
  std::map<grpc::ClientContext*, bool> calls_;
  bool closed_ = false;
};

Remote::Remote(const security::Profile& profile) : connection_(std::make_shared<Connection>(profile)) {}

entity::Reply Remote::call(const entity::Message& request, std::chrono::milliseconds patience) {
  Connection::Call call(connection_, false);
  call.context.set_deadline(std::chrono::system_clock::now() + patience);
  *call.request.mutable_request() = entity::pack(request);
  return call.reply(connection_->stub.Call(&call.context, call.request, &call.response));
}

void Remote::forward(const entity::Message& request, const v1::Identity& caller, entity::Respond respond) {
  const auto call = std::make_shared<Connection::Call>(connection_, true);
  *call->request.mutable_request() = entity::pack(request);
  *call->request.mutable_forwarded_for() = caller;
  connection_->stub.async()->Call(
      &call->context, &call->request, &call->response,
      [call, respond = std::move(respond)](const grpc::Status& status) { respond(call->reply(status)); });
}

std::expected<void, entity::Refusal> Remote::download(const entity::Message& request, const Consumer& consume) {
  Connection::Call call(connection_, false);
  const auto stream = connection_->stub.Download(&call.context, entity::pack(request));
  std::optional<grpc::Status> status;
  const auto consumed = consume([&]() -> std::expected<std::string, std::string> {
    for (v1::Bytes bytes; !status && stream->Read(&bytes);) {
      if (!bytes.data().empty()) return std::move(*bytes.mutable_data());
    }
    if (!status) status = stream->Finish();
    if (!status->ok()) return std::unexpected(status->error_message());
    return "";
  });
  if (!status) {
    call.context.TryCancel();
    stream->Finish();
  }
  if (status && !status->ok()) return std::unexpected(to_refusal(*status));
  if (!consumed) return entity::refusal(Code::internal, consumed.error());
  return {};
}

std::shared_ptr<Line> Remote::open_line(Line::Listener listener) {
  return DialledLine::open(connection_->stub, std::move(listener));
}

void Remote::recall_forwarded() { connection_->cancel(false); }
void Remote::close() { connection_->cancel(true); }

}  // namespace troupe::actors

// The server's ends of streaming calls. Each deletes itself when its call is done. It includes gRPC.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <condition_variable>

#include "actors/api/api.hpp"
#include "actors/node/wire.hpp"

namespace troupe::actors {

class SnapshotReceiver final : public grpc::ServerReadReactor<v1::SnapshotChunk> {
 public:
  SnapshotReceiver(const Api& api, grpc::CallbackServerContext& context, v1::Snapshot& response)
      : api_(api), context_(context), response_(response) {}

  void read() { StartRead(&chunk_); }

  void OnReadDone(bool more) override {
    api_.desk.in_background([this, more] {
      const auto taken = Desk::guarded([&] { return take(more); });
      if (!taken) return Finish(to_status(taken.error()));
      more ? read() : Finish(grpc::Status::OK);
    });
  }
  void OnDone() override { delete this; }

 private:
  // Above the limit that clients apply to the files, which leaves room for the archive's own headers.
  static constexpr uint64_t kMaxSnapshotBytes = uint64_t{5} << 30;

  Blobs::Result<void> take(bool more) {
    if (context_.IsCancelled()) return refusal(entity::Refusal::Code::unavailable, "the upload was broken off");
    if (!draft_) draft_.emplace(api_.blobs.store());
    if (!more) {
      response_.set_digest(draft_->finish());
      return api_.blobs.replicate(response_.digest(), api_.blobs.store().path(response_.digest()));
    }
    bytes_ += chunk_.data().size();
    if (bytes_ > kMaxSnapshotBytes)
      return refusal(entity::Refusal::Code::refused, "the snapshot is past the limit of 5 GiB");
    draft_->append(chunk_.data());
    return {};
  }

  const Api& api_;
  grpc::CallbackServerContext& context_;
  v1::Snapshot& response_;
  v1::SnapshotChunk chunk_;
  std::optional<storage::BlobStore::Draft> draft_;
  uint64_t bytes_ = 0;
};

class LogSender final : public grpc::ServerWriteReactor<v1::LogPage> {
 public:
  void send(std::expected<OpenLog, entity::Refusal> log) {
    if (!log) return Finish(to_status(log.error()));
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
  std::optional<OpenLog> log_;
  v1::LogPage page_;
};

// Sends what a blocking producer writes, at the client's pace.
class ByteSender final : public grpc::ServerWriteReactor<v1::Bytes> {
 public:
  using Producer = std::function<std::expected<void, entity::Refusal>(const storage::ByteSink&)>;

  ByteSender(Desk& desk, Producer produce) {
    desk.in_background([this, produce = std::move(produce)] {
      const auto produced = Desk::guarded([&] { return produce(std::bind_front(&ByteSender::write, this)); });
      const bool delivered = await_write();
      Finish(!produced ? to_status(produced.error()) : delivered ? grpc::Status::OK : grpc::Status::CANCELLED);
    });
  }

  void OnWriteDone(bool delivered) override {
    const std::scoped_lock lock(mutex_);
    writing_ = false;
    open_ = delivered;
    written_.notify_one();
  }
  void OnDone() override { delete this; }

 private:
  bool await_write() {
    std::unique_lock lock(mutex_);
    written_.wait(lock, [this] { return !writing_; });
    return writing_ = open_;
  }

  bool write(std::string_view bytes) {
    if (!await_write()) return false;
    bytes_.mutable_data()->assign(bytes);
    StartWrite(&bytes_);
    return true;
  }

  v1::Bytes bytes_;
  std::mutex mutex_;
  std::condition_variable written_;
  bool writing_ = false;
  bool open_ = true;
};

class AcceptedLine final : public StreamLine<grpc::ServerBidiReactor<v1::Packets, v1::Packets>> {
 public:
  static AcceptedLine* open(grpc::CallbackServerContext& context, Switchboard& switchboard,
                            const std::expected<v1::Identity, entity::Refusal>& node) {
    const auto line = std::make_shared<AcceptedLine>();
    line->context_ = &context;
    if (!node) line->close(node.error());
    line->listen(line, node ? switchboard.accept(*node, line) : Listener());
    return line.get();
  }

  void OnDone() override { done({entity::Refusal::Code::unavailable, "the line is closed"}); }

 private:
  // A write that the node does not take would hold back the status for ever.
  void end(const std::optional<entity::Refusal>& why, bool writing) override {
    if (writing) context_->TryCancel();
    Finish(why ? to_status(*why) : grpc::Status::OK);
  }

  grpc::CallbackServerContext* context_ = nullptr;
};

}  // namespace troupe::actors

#include "runtime/etcd/endpoints.hpp"

#include <google/protobuf/message_lite.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <array>
#include <tuple>

namespace troupe::etcd {
namespace {

using google::protobuf::MessageLite;
using std::chrono::milliseconds;
using Clock = std::chrono::steady_clock;

constexpr milliseconds kPauseBetweenRounds{10};
constexpr milliseconds kShortestShun{250};
constexpr milliseconds kLongestShun{8000};

gpr_timespec in(Clock::duration span) {
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_nanos(std::chrono::nanoseconds(span).count(), GPR_TIMESPAN));
}

// gRPC makes connections only while some thread waits in it, which a sleep would not do.
void let_connect(Clock::duration span) {
  grpc::CompletionQueue queue;
  void* tag = nullptr;
  bool ok = false;
  queue.AsyncNext(&tag, &ok, in(span));
}

std::shared_ptr<grpc::Channel> open_channel(const std::string& address, const Access& access) {
  grpc::ChannelArguments arguments;
  if (!access.server_name.empty()) arguments.SetSslTargetNameOverride(access.server_name);
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);

  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 250);
  // Despite its name, this is how long a handshake may take.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 2000);

  // etcd hangs up on pings less than 5 s apart. The timeout also bounds TCP's retransmissions, whose backoff would
  // otherwise outlast a partition.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 3000);
  // Probing the bandwidth would add a ping and its answer to most calls.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20);

  const auto credentials = access.authority.empty()
                               ? grpc::InsecureChannelCredentials()
                               : grpc::SslCredentials({.pem_root_certs = access.authority,
                                                       .pem_private_key = access.credential.key,
                                                       .pem_cert_chain = access.credential.certificate});
  return grpc::CreateCustomChannel("dns:///" + address, credentials, arguments);
}

// Whether another member would say the same.
bool is_refusal(const grpc::Status& status) {
  switch (status.error_code()) {
    case grpc::StatusCode::INVALID_ARGUMENT:
    case grpc::StatusCode::FAILED_PRECONDITION:
    case grpc::StatusCode::NOT_FOUND:
    case grpc::StatusCode::OUT_OF_RANGE:
    case grpc::StatusCode::PERMISSION_DENIED:
    case grpc::StatusCode::UNIMPLEMENTED:
      return true;
    default:
      return status.error_message().contains("larger than max");
  }
}

}  // namespace

class Endpoints::Connection {
 public:
  Connection(std::string address, const Access& access)
      : address_(std::move(address)), channel_(open_channel(address_, access)), stub_(channel_) {}

  const std::string& address() const { return address_; }

  // The calling thread does the I/O itself, which spares a commit two hand-offs between threads.
  grpc::Status call(const Call& call, Clock::duration patience) {
    grpc::ClientContext context;
    context.set_deadline(in(patience));
    // A member that knows no leader then says so at once, rather than wait or answer from a copy that is cut off.
    context.AddMetadata("hasleader", "true");
    grpc::CompletionQueue queue;
    grpc::Status status;
    const auto reader = stub_.PrepareUnaryCall(&context, call.method, call.request, &queue);
    reader->StartCall();
    reader->Finish(&call.response, &status, this);
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    return status;
  }

  std::string describe(const grpc::Status& status) const {
    const bool late = status.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED;
    return "etcd at " + address_ + ": " + (late ? "no answer in time" : status.error_message());
  }

  // Lower is better: a connected one that has not failed lately, then the one that failed longest ago. Asking makes it
  // connect.
  using Rank = std::tuple<bool, Clock::time_point>;
  Rank rank(Need need) {
    const bool connected = channel_->GetState(true) == GRPC_CHANNEL_READY;
    const std::scoped_lock lock(mutex_);
    const Health& health = health_[static_cast<size_t>(need)];
    const bool shunned = !connected || Clock::now() < health.failed + health.shun;
    return {!connected, shunned ? health.failed : Clock::time_point()};
  }

  void note(Need need, bool answered) {
    const std::scoped_lock lock(mutex_);
    Health& health = health_[static_cast<size_t>(need)];
    const Clock::time_point now = Clock::now();
    if (answered) {
      health = {};
    } else if (now >= health.failed + health.shun) {
      health = {now, std::clamp(2 * health.shun, kShortestShun, kLongestShun)};
    } else {
      health.failed = now;
    }
  }

 private:
  struct Health {
    Clock::time_point failed;
    milliseconds shun{};
  };

  const std::string address_;
  const std::shared_ptr<grpc::Channel> channel_;
  grpc::TemplatedGenericStub<MessageLite, MessageLite> stub_;
  std::mutex mutex_;
  std::array<Health, 2> health_;
};

void Endpoints::set_access(Access access) {
  const std::scoped_lock lock(mutex_);
  if (access == access_) return;
  access_.endpoints = access.endpoints;
  if (access != access_) connections_.clear();
  access_ = std::move(access);

  Connections next;
  for (const std::string& address : access_.endpoints) {
    const auto kept = std::ranges::find(connections_, address, &Connection::address);
    next.push_back(kept == connections_.end() ? std::make_shared<Connection>(address, access_) : *kept);
  }
  connections_ = std::move(next);
}

std::vector<std::string> Endpoints::addresses() const {
  const std::scoped_lock lock(mutex_);
  return access_.endpoints;
}

Endpoints::Connections Endpoints::connections() const {
  const std::scoped_lock lock(mutex_);
  return connections_;
}

std::expected<std::string, std::string> Endpoints::call_any(Need need, const Call& call) {
  const Clock::time_point deadline = Clock::now() + call.patience;
  const auto take_best = [need](Connections& untried) {
    auto best = untried.begin();
    Connection::Rank least = (*best)->rank(need);
    for (auto other = best + 1; other != untried.end() && least != Connection::Rank(); ++other) {
      if (const auto rank = (*other)->rank(need); rank < least) std::tie(best, least) = std::pair(other, rank);
    }
    auto taken = std::move(*best);
    untried.erase(best);
    return taken;
  };

  std::string problem;
  do {
    for (Connections untried = connections(); !untried.empty() && Clock::now() < deadline;) {
      const std::shared_ptr<Connection> connection = take_best(untried);
      const grpc::Status status = connection->call(call, deadline - Clock::now());
      connection->note(need, status.ok() || is_refusal(status));
      if (status.ok()) return connection->address();
      if (is_refusal(status)) return std::unexpected(connection->describe(status));
      if (problem.empty()) problem = connection->describe(status);
    }
    let_connect(std::min<Clock::duration>(kPauseBetweenRounds, deadline - Clock::now()));
  } while (Clock::now() < deadline);
  return std::unexpected(problem.empty() ? "no member of etcd could be asked" : problem);
}

std::expected<void, std::string> Endpoints::call_at(const std::string& address, const Call& call) {
  const Connections all = connections();
  const auto connection = std::ranges::find(all, address, &Connection::address);
  if (connection == all.end()) return std::unexpected("etcd has no endpoint " + address);
  const grpc::Status status = (*connection)->call(call, call.patience);
  if (status.ok()) return {};
  if (status.error_code() == grpc::StatusCode::UNAVAILABLE) let_connect(kPauseBetweenRounds);
  return std::unexpected((*connection)->describe(status));
}

}  // namespace troupe::etcd

#include "actors/api/server.hpp"

#include <fmt/core.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "actors/api/streams.hpp"
#include "proto/admin.grpc.pb.h"
#include "proto/node.grpc.pb.h"
#include "runtime/security/keys.hpp"
#include "runtime/transport/limits.hpp"
#include "runtime/transport/server.hpp"

namespace troupe::actors {
namespace {

using entity::Refusal;
using Context = grpc::CallbackServerContext;
using Unary = grpc::ServerUnaryReactor;
using Admitted = std::expected<v1::Identity, Refusal>;

constexpr size_t kMaxRequestIdBytes = 128;

Admitted identify(const Api& api, const Context& context) {
  const auto certificate = transport::caller_of(*context.auth_context());
  const std::string peer = certificate ? "" : context.peer();
  return api.gate.admit(certificate, peer.substr(0, peer.rfind(':')));
}

Admitted admit_as(Desk::For whom, Admitted caller) {
  if (const auto allowed = caller ? Desk::check(whom, *caller) : Blobs::Result<void>(); !allowed) {
    return std::unexpected(allowed.error());
  }
  return caller;
}

// A request may be asked of two leaders, so one that can have an id always does.
template <class Request>
Reply with_request_id(const Request& request) {
  if constexpr (requires { request.request_id(); }) {
    if (request.request_id().size() > kMaxRequestIdBytes) {
      return refusal(Refusal::Code::invalid, "a request id is at most 128 bytes");
    }
    if (request.request_id().empty()) {
      Request identified = request;
      identified.set_request_id(security::random_hex(16));
      return make_body(std::move(identified));
    }
  }
  // gRPC keeps it until the call is finished.
  return entity::Body(entity::Body(), &request);
}

class AdminService final : public v1::Admin::CallbackService {
 public:
  AdminService(const Api& api, bool has_port) : api_(api), has_port_(has_port) {}

#define TROUPE_UNARY(Method, Request, Response)                                                  \
  Unary* Method(Context* context, const v1::Request* request, v1::Response* response) override { \
    return unary(*context, with_request_id(*request), *response);                                \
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
  TROUPE_UNARY(CreateToken, CreateTokenRequest, Token)
  TROUPE_UNARY(ListTokens, ListTokensRequest, ListTokensResponse)
  TROUPE_UNARY(RevokeToken, RevokeTokenRequest, Token)
  TROUPE_UNARY(ListPeers, ListPeersRequest, ListPeersResponse)
  TROUPE_UNARY(DrainPeer, DrainPeerRequest, Peer)
  TROUPE_UNARY(RemovePeer, RemovePeerRequest, RemovePeerResponse)
  TROUPE_UNARY(GetCluster, GetClusterRequest, ClusterStatus)
  TROUPE_UNARY(HandOver, HandOverRequest, HandOverResponse)
  TROUPE_UNARY(PauseCluster, PauseClusterRequest, Empty)
  TROUPE_UNARY(GetSettings, GetSettingsRequest, VersionedSettings)
  TROUPE_UNARY(UpdateSettings, UpdateSettingsRequest, VersionedSettings)
  TROUPE_UNARY(ReloadConfig, ReloadConfigRequest, ReloadConfigResponse)
  TROUPE_UNARY(CollectLogs, CollectLogsRequest, CollectLogsResponse)
  TROUPE_UNARY(SetSecret, SetSecretRequest, Empty)
  TROUPE_UNARY(DeleteSecret, DeleteSecretRequest, Empty)
  TROUPE_UNARY(ListSecrets, ListSecretsRequest, ListSecretsResponse)
  TROUPE_UNARY(RotateKeys, RotateKeysRequest, RotateKeysResponse)
  TROUPE_UNARY(SetRecoveryKey, SetRecoveryKeyRequest, Empty)
#undef TROUPE_UNARY

  grpc::ServerReadReactor<v1::SnapshotChunk>* UploadSnapshot(Context* context, v1::Snapshot* response) override {
    auto* receiver = new SnapshotReceiver(api_, *context, *response);
    const Admitted caller = admit(*context);
    caller ? receiver->read() : receiver->Finish(to_status(caller.error()));
    return receiver;
  }

  grpc::ServerWriteReactor<v1::LogPage>* ReadLog(Context* context, const v1::ReadLogRequest* request) override {
    auto* sender = new LogSender;
    const Admitted caller = admit(*context);
    caller ? open_log(api_, *request, std::bind_front(&LogSender::send, sender))
           : sender->Finish(to_status(caller.error()));
    return sender;
  }

  grpc::ServerWriteReactor<v1::Bytes>* Backup(Context* context, const v1::BackupRequest* /*request*/) override {
    return new ByteSender(api_.desk, [this, caller = admit(*context)](const storage::ByteSink& sink) {
      return caller ? api_.backups.write(sink) : std::unexpected(caller.error());
    });
  }

 private:
  Admitted admit(Context& context) const {
    v1::Identity in_process;
    in_process.set_rank(v1::Identity::ADMIN);
    if (!has_port_) return in_process;

    Admitted caller = admit_as(Desk::For::admins, identify(api_, context));
    if (!caller) return caller;
    std::string addresses;
    const auto view = api_.membership.view();
    for (const v1::Member& member : view->members()) {
      if (!member.addresses().api().empty()) addresses += (addresses.empty() ? "" : ",") + member.addresses().api();
    }
    context.AddTrailingMetadata("troupe-coordinators", addresses);
    return caller;
  }

  Unary* unary(Context& context, const Reply& request, entity::Message& response) const {
    Unary* reactor = context.DefaultReactor();
    const Admitted caller = admit(context);
    if (!caller || !request) {
      reactor->Finish(to_status(caller ? request.error() : caller.error()));
    } else {
      serve(context, *reactor, *request, *caller, response);
    }
    return reactor;
  }

  void serve(Context& context, Unary& reactor, const entity::Body& request, const v1::Identity& caller,
             entity::Message& response) const {
    api_.front.call(request, caller, [&, this, request, caller](const Reply& reply) {
      if (!reply) return reactor.Finish(to_status(reply.error()));
      if ((*reply)->GetDescriptor() == response.GetDescriptor()) {
        response.CopyFrom(**reply);
      } else if (response.GetDescriptor() != v1::Empty::descriptor()) {
        return reactor.Finish({grpc::INVALID_ARGUMENT, "that request id is taken"});
      }
      // Waiting in short stretches lets go of a client that has left.
      const bool waits = request->GetDescriptor() == v1::WaitRunRequest::descriptor() &&
                         static_cast<const v1::Run&>(response).ended_unix_ms() == 0 && !context.IsCancelled();
      waits ? serve(context, reactor, request, caller, response) : reactor.Finish(grpc::Status::OK);
    });
  }

  const Api& api_;
  const bool has_port_;
};

class NodeService final : public v1::Node::CallbackService {
 public:
  explicit NodeService(const Api& api) : api_(api) {}

  Unary* Call(Context* context, const v1::NodeCall* call, v1::Packed* response) override {
    Unary* reactor = context->DefaultReactor();
    const Admitted sender = identify(api_, *context);
    const Respond respond = [this, reactor, response, source = sender ? sender->source() : ""](const Reply& reply) {
      const bool at_fault =
          !reply && (reply.error().code == Refusal::Code::denied || reply.error().code == Refusal::Code::invalid);
      if (at_fault && !source.empty()) api_.gate.count_failure(source);
      if (reply) *response = entity::pack(**reply);
      reactor->Finish(reply ? grpc::Status::OK : to_status(reply.error()));
    };
    const Admitted caller = call->has_forwarded_for() ? forwarded_by(sender, call->forwarded_for()) : sender;
    const Reply request = caller ? unpack_received(call->request()) : std::unexpected(caller.error());
    request ? api_.front.call(*request, *caller, respond, call->has_forwarded_for()) : respond(request);
    return reactor;
  }

  grpc::ServerWriteReactor<v1::Bytes>* Download(Context* context, const v1::Packed* packed) override {
    const Admitted caller = admit_as(Desk::For::nodes, identify(api_, *context));
    return new ByteSender(api_.desk, [this, caller, packed](const storage::ByteSink& sink) -> Blobs::Result<void> {
      const Reply request = caller ? unpack_received(*packed) : std::unexpected(caller.error());
      if (!request) return std::unexpected(request.error());
      if (const auto blob = reply_as<v1::GetBlob>(request)) return api_.blobs.serve(*blob, *caller, sink);
      if (!reply_as<v1::GetCheckpoint>(request)) return refusal(Refusal::Code::invalid, "that cannot be downloaded");
      if (auto allowed = Desk::check(Desk::For::coordinators, *caller); !allowed) return allowed;
      return api_.backups.write_checkpoint(sink);
    });
  }

  grpc::ServerBidiReactor<v1::Packets, v1::Packets>* Link(Context* context) override {
    return AcceptedLine::open(*context, api_.switchboard, admit_as(Desk::For::nodes, identify(api_, *context)));
  }

 private:
  // It is no fault of the caller's if the coordinator that forwards is turned away. And that one may not yet know of a
  // revocation.
  Admitted forwarded_by(const Admitted& sender, const v1::Identity& caller) const {
    if (!sender) return refusal(Refusal::Code::unavailable, sender.error().message);
    if (Admitted forwarder = admit_as(Desk::For::coordinators, sender); !forwarder) return forwarder;
    if (const auto vetted = caller.key().empty() ? Blobs::Result<void>() : api_.gate.vet(caller); !vetted) {
      return std::unexpected(vetted.error());
    }
    return caller;
  }

  const Api& api_;
};

}  // namespace

struct Server::Parts {
  Parts(const Api& api, bool has_port) : admin(api, has_port), node(api) {
    transport::configure_server(builder);
    builder.RegisterService(&admin);
  }

  AdminService admin;
  NodeService node;
  std::optional<transport::ServerIdentity> identity;
  grpc::ServerBuilder builder;
  std::unique_ptr<grpc::Server> server;
  int port = 0;
};

Server::Server(const Api& api) : parts_(std::make_unique<Parts>(api, false)) {
  parts_->server = parts_->builder.BuildAndStart();
}

Server::Server(const Api& api, const std::string& listen, const std::string& authorities,
               const security::Credential& credential)
    : parts_(std::make_unique<Parts>(api, true)) {
  parts_->identity.emplace(authorities, credential);
  parts_->builder.AddListeningPort(listen, parts_->identity->credentials(), &parts_->port);
  parts_->server = parts_->builder.RegisterService(&parts_->node).BuildAndStart();
  if (!parts_->server)
    throw std::runtime_error(fmt::format("cannot listen on {}; is it in use, or not this host's?", listen));
}

Server::~Server() {
  const std::chrono::milliseconds last_answers(parts_->identity ? 200 : 0);
  parts_->server->Shutdown(std::chrono::system_clock::now() + last_answers);
}

uint16_t Server::port() const { return parts_->port; }

std::shared_ptr<grpc::Channel> Server::in_process_channel() const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(transport::kMaxMessageBytes);
  return parts_->server->InProcessChannel(arguments);
}

void Server::present(const std::string& authorities, const security::Credential& credential) {
  if (parts_->identity) parts_->identity->replace(authorities, credential);
}

}  // namespace troupe::actors

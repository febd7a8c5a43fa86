// The node of `troupe run`.
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "actors/api/grpc_service.hpp"
#include "cli/node/assembly.hpp"
#include "cli/node/identity.hpp"
#include "cli/node/node.hpp"
#include "runtime/transport/limits.hpp"
#include "runtime/transport/server.hpp"
#include "storage/temporary_directory.hpp"

namespace troupe::cli {
namespace {

// Jobs find what the caller's shell finds. A secret reaches only the steps that name it.
actors::Environment callers_environment(const actors::Variables& secrets) {
  actors::Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  for (const auto& [name, value] : secrets) environment.erase(name);
  return environment;
}

Assembly::Settings embedded_settings(const EmbeddedOptions& options, std::filesystem::path directory) {
  v1::Capacity capacity;
  capacity.set_slots(options.slots.value_or(default_slots()));
  capacity.set_any_label(true);
  return {.directory = std::move(directory),
          .lifetime = storage::Lifetime::temporary,
          .isolation = keeper::Isolation::none,
          // No other node can come.
          .coordinator = {.unmatched_patience = {}},
          .worker = {host_name(), callers_environment(options.secrets), options.secrets},
          .capacity = std::move(capacity),
          .failed = [](const std::string& error) { spdlog::critical("cannot write the temporary store: {}", error); }};
}

}  // namespace

struct EmbeddedNode::Parts {
  explicit Parts(const EmbeddedOptions& options) : assembly(embedded_settings(options, directory.path())) {
    grpc::ServerBuilder builder;
    transport::configure_server(builder);
    server = builder.RegisterService(service.get()).BuildAndStart();
  }

  ~Parts() {
    assembly.stop();
    server->Shutdown(std::chrono::system_clock::now());
  }

  storage::TemporaryDirectory directory{"troupe-run-"};
  Assembly assembly;
  std::shared_ptr<grpc::Service> service = actors::make_grpc_service(assembly.admin(), actors::Callers::this_process);
  std::unique_ptr<grpc::Server> server;
};

EmbeddedNode::EmbeddedNode(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

EmbeddedNode::~EmbeddedNode() = default;

std::expected<std::unique_ptr<EmbeddedNode>, std::string> EmbeddedNode::start(const EmbeddedOptions& options) try {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("node"));
  spdlog::set_pattern("troupe: %v");
  spdlog::set_level(spdlog::level::err);
  gather_wakeups();
  return std::unique_ptr<EmbeddedNode>(new EmbeddedNode(std::make_unique<Parts>(options)));
} catch (const std::exception& error) {
  return std::unexpected(error.what());
}

std::shared_ptr<grpc::Channel> EmbeddedNode::channel() const {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(transport::kMaxMessageBytes);
  return parts_->server->InProcessChannel(arguments);
}

}  // namespace troupe::cli

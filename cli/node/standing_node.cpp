// `troupe node`.
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <re2/re2.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "actors/api/grpc_service.hpp"
#include "cli/node/assembly.hpp"
#include "cli/node/identity.hpp"
#include "cli/node/node.hpp"
#include "formats/text.hpp"
#include "runtime/entity/crash_witness.hpp"
#include "runtime/security/profile.hpp"
#include "runtime/transport/server.hpp"
#include "storage/data_directory.hpp"

namespace troupe::cli {
namespace {

constexpr unsigned kShutdownDeadlineSeconds = 30;

v1::Capacity node_capacity(const NodeOptions& options) {
  v1::Capacity capacity;
  capacity.set_slots(options.slots.value_or(default_slots()));
  for (const std::string_view label :
       {std::string_view("self-hosted"), std::string_view("linux"), actors::kRunnerArch}) {
    capacity.add_labels(formats::fold_case(label));
  }
  for (const std::string& label : options.labels) capacity.add_labels(formats::fold_case(label));
  return capacity;
}

// Jobs find the host's tools, and inherit nothing else.
actors::Environment clean_environment() {
  const char* path = std::getenv("PATH");
  return {{"PATH", path != nullptr ? path : "/usr/local/bin:/usr/bin:/bin"}, {"LANG", "C.UTF-8"}};
}

std::vector<std::string> client_addresses(const std::string& host, int port) {
  const auto at = [&](std::string_view name) { return fmt::format("{}:{}", name, port); };
  if (host == "0.0.0.0" || host == "[::]") return {at(host_name()), at("127.0.0.1")};
  return {at(host)};
}

sigset_t hold_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

int serve_node(const NodeOptions& options, const std::string& host) {
  const sigset_t stop_signals = hold_stop_signals();
  std::signal(SIGPIPE, SIG_IGN);
  gather_wakeups();
  const auto directory = storage::DataDirectory::claim(options.data_dir);
  if (!directory) throw std::runtime_error(directory.error());
  const Identity identity = establish_identity(directory->path(), options.name);

  std::atomic<bool> failed = false;
  Assembly assembly({.directory = directory->path(),
                     .lifetime = storage::Lifetime::durable,
                     .isolation = keeper::Isolation::namespaces,
                     .worker = {identity.name, clean_environment()},
                     .capacity = node_capacity(options),
                     .suspect = entity::CrashWitness::install(directory->path() / "crashed-in"),
                     .failed = [&](const std::string& error) {
                       spdlog::critical(
                           "cannot write the journal, so the node stops; jobs go on, and nothing "
                           "acknowledged is lost: {}",
                           error);
                       failed = true;
                       ::kill(::getpid(), SIGTERM);
                     }});

  const auto service = actors::make_grpc_service(assembly.admin(), actors::Callers::admins);
  const std::string bare_host = host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  const security::Credential credential = security::issue_node(identity.authority, identity.name, bare_host);
  int port = 0;
  grpc::ServerBuilder builder;
  transport::configure_server(builder);
  builder.AddListeningPort(options.listen, transport::server_credentials(identity.authority.certificate, credential),
                           &port);
  const std::unique_ptr<grpc::Server> server = builder.RegisterService(service.get()).BuildAndStart();
  if (!server)
    throw std::runtime_error(fmt::format("cannot listen on {}; is it in use, or not this host's?", options.listen));

  const std::filesystem::path profile = directory->path() / "admin.profile";
  storage::replace_file(profile, security::encode({client_addresses(host, port), identity.authority.certificate,
                                                   security::issue_admin(identity.authority)}));
  spdlog::info("node {} is ready on {}:{}; to use it: export TROUPE_PROFILE={}", identity.name, host, port,
               profile.string());

  int signal = 0;
  sigwait(&stop_signals, &signal);
  ::alarm(kShutdownDeadlineSeconds);
  spdlog::info("stopping; running jobs go on under the keeper");
  assembly.stop();
  server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
  return failed ? 1 : 0;
}

}  // namespace

int run_node(const NodeOptions& options) {
  std::string host;
  uint16_t port = 0;
  if (!RE2::FullMatch(options.listen, R"((\[[0-9A-Fa-f:.]+\]|[\w.-]+):(\d+))", &host, &port)) {
    fmt::print(stderr, "troupe: --listen takes HOST:PORT, such as 127.0.0.1:7400\n");
    return 2;
  }
  if (!RE2::FullMatch(options.name, R"([\w.-]{0,63})")) {
    fmt::print(stderr, "troupe: --name takes up to 63 letters, digits, dots, dashes and underscores\n");
    return 2;
  }

  spdlog::set_default_logger(spdlog::stderr_logger_mt("node"));
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  try {
    return serve_node(options, host);
  } catch (const std::exception& error) {
    fmt::print(stderr, "troupe: {}\n", error.what());
    return 1;
  }
}

}  // namespace troupe::cli

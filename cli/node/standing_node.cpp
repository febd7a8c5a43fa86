// `troupe node`.
#include <fmt/ranges.h>
#include <grpc/support/log.h>
#include <re2/re2.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "actors/node/enrolment.hpp"
#include "cli/node/assembly.hpp"
#include "cli/node/configuration.hpp"
#include "cli/node/host.hpp"
#include "cli/node/origins.hpp"
#include "runtime/entity/crash_witness.hpp"
#include "runtime/security/keys.hpp"
#include "storage/data_directory.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;
using actors::Desk;
using LogRing = spdlog::sinks::ringbuffer_sink_mt;

constexpr size_t kLogLinesKept = 1000;
// Without a quorum a node never becomes ready, and must serve all the same.
constexpr auto kReadinessPatience = 3s;
constexpr auto kFirstReadinessPatience = 20s;
constexpr auto kQuietSpell = 2s;

// Jobs find the host's tools, and inherit nothing else.
actors::Environment clean_environment() {
  const char* path = std::getenv("PATH");
  return {{"PATH", path != nullptr ? path : "/usr/local/bin:/usr/bin:/bin"}, {"LANG", "C.UTF-8"}};
}

bool is_wildcard(const std::string& host) { return host == "0.0.0.0" || host == "[::]"; }

class StopSignals {
 public:
  // Before any thread starts.
  StopSignals() {
    sigemptyset(&signals_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals_, signal);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    std::signal(SIGPIPE, SIG_IGN);
  }

  // Not positive if none came.
  int await(std::chrono::milliseconds patience) const {
    const timespec span{patience / 1s, std::chrono::nanoseconds(patience % 1s).count()};
    return sigtimedwait(&signals_, nullptr, &span);
  }

 private:
  sigset_t signals_{};
};

struct Invocation {
  const NodeOptions& options;
  Configuration& configuration;
  std::optional<Endpoint> endpoint;
  std::optional<security::JoinToken> token;
  std::shared_ptr<LogRing> log;
};

class StandingNode {
 public:
  StandingNode(Invocation invocation, storage::DataDirectory directory)
      : invocation_(std::move(invocation)),
        directory_(std::move(directory)),
        membership_(directory_.path()),
        enrolment_({membership_, invocation_.token, own_address(), !invocation_.options.name.empty(),
                    [this] { return hints(); },
                    [this](const std::string& why) { fail("the cluster refuses this node, so it stops: " + why); }}) {}

  int serve() {
    const bool is_new = membership_.identity().role() == v1::ROLE_UNSPECIFIED;
    enter_cluster();
    assemble();

    const auto impatient_at =
        std::chrono::steady_clock::now() + (is_new ? kFirstReadinessPatience : kReadinessPatience);
    bool stops = false;
    while (!stops && !is_ready() && std::chrono::steady_clock::now() < impatient_at) stops = is_stopped_within(2ms);
    if (!stops) announce();
    while (!stops && !is_stopped_within(kQuietSpell)) shed_memory_if_quiet();
    return shut_down();
  }

 private:
  bool is_stopped_within(std::chrono::milliseconds patience) {
    const int signal = signals_.await(patience);
    if (signal == SIGHUP) reload();
    return signal == SIGINT || signal == SIGTERM;
  }

  void shed_memory_if_quiet() {
    const Coordinator* coordinator = assembly_->coordinator();
    const uint64_t progress =
        assembly_->worker().progress() + (coordinator != nullptr ? coordinator->report().applied() : 0);
    if (std::exchange(last_progress_, progress) == progress && std::exchange(shed_at_, progress) != progress)
      shed_memory();
  }

  std::string own_address() const {
    const auto& endpoint = invocation_.endpoint;
    return endpoint && endpoint->port != 0 ? fmt::format("{}:{}", endpoint->advertised_host, endpoint->port) : "";
  }

  std::vector<std::string> hints() const {
    const v1::NodeConfig config = invocation_.configuration.current();
    return {config.coordinators().begin(), config.coordinators().end()};
  }

  void fail(const std::string& why) {
    if (failed_.exchange(true)) return;
    spdlog::critical("{}", why);
    ::kill(::getpid(), SIGTERM);
  }

  void enter_cluster() {
    establish_identity(membership_, directory_.path(), invocation_.options.name, !invocation_.token);
    if (membership_.identity().role() == v1::ROLE_UNSPECIFIED && !invocation_.token) {
      if (!invocation_.endpoint) throw std::runtime_error("a node that founds a cluster needs --listen");
      return found(membership_, directory_.path());
    }
    auto joining = std::async(std::launch::async, [this] { return enrolment_.join(); });
    while (joining.wait_for(20ms) != std::future_status::ready) {
      if (const int signal = signals_.await(0ms); signal == SIGINT || signal == SIGTERM) std::_Exit(1);
    }
    if (const auto joined = joining.get(); !joined) throw std::runtime_error(joined.error());
  }

  void assemble() {
    const bool coordinates = membership_.identity().role() == v1::ROLE_COORDINATOR;
    if (coordinates && !invocation_.endpoint)
      throw std::runtime_error("this node is a coordinator, and needs --listen");
    const auto store_failed = [this](const std::string& error) {
      fail("cannot write the journal, so the node stops; jobs go on, and nothing acknowledged is lost: " + error);
    };
    assembly_.emplace(
        membership_,
        Assembly::Settings{.directory = directory_.path(),
                           .lifetime = storage::Lifetime::durable,
                           .isolation = keeper::Isolation::namespaces,
                           .environment = clean_environment(),
                           .suspect = entity::CrashWitness::install(directory_.path() / "crashed-in"),
                           .cluster_store = coordinates ? open_cluster_store(membership_, directory_.path()) : nullptr,
                           .etcd = invocation_.configuration.current().etcd(),
                           .endpoint = invocation_.endpoint,
                           .doubt = std::bind_front(&actors::Enrolment::doubt, &enrolment_),
                           .failed = store_failed});
    Desk& desk = assembly_->worker().desk();
    desk.add_blocking<v1::ReloadConfigRequest>(
        Desk::For::coordinators, Desk::At::here,
        [this](const auto&, const auto&) { return entity::make_body(reload()); });
    desk.add_blocking<v1::CollectLogsRequest>(
        Desk::For::coordinators, Desk::At::here,
        [this](const auto&, const auto&) { return entity::make_body(collect_logs()); });
    membership_.on_change([this] { publish_profile(); });
    assembly_->start(invocation_.configuration.capacity());
    enrolment_.start();
  }

  bool is_ready() {
    const Coordinator* coordinator = assembly_->coordinator();
    return assembly_->worker().is_linked() && (coordinator == nullptr || coordinator->is_ready());
  }

  void announce() {
    const bool linked = is_ready();
    announced_ = true;
    const bool has_profile = publish_profile();
    std::string news = "node " + membership_.name() + " is ready";
    if (const Coordinator* coordinator = assembly_->coordinator()) {
      news += fmt::format(" on {}:{}", invocation_.endpoint->host, coordinator->server().port());
    }
    if (!linked) news += ", but has yet to reach a leader";
    if (has_profile) news += "; to use it: export TROUPE_PROFILE=" + profile_file().string();
    spdlog::info("{}", news);
  }

  std::filesystem::path profile_file() const { return directory_.path() / "admin.profile"; }

  // It is written again whenever the coordinators or the authority change.
  bool publish_profile() {
    const std::scoped_lock lock(mutex_);
    const std::string own_key = membership_.identity().admin_key();
    if (!announced_ || stopping_ || own_key.empty() || assembly_->coordinator() == nullptr) return false;
    const Coordinator& coordinator = *assembly_->coordinator();
    const auto view = membership_.view();
    security::Profile profile{{coordinator.report().addresses().api()}, view->authority()};
    if (is_wildcard(invocation_.endpoint->host))
      profile.addresses.push_back(fmt::format("127.0.0.1:{}", coordinator.server().port()));
    for (const v1::Member& member : view->members()) {
      const std::string& address = member.addresses().api();
      if (member.name() != membership_.name() && !address.empty()) profile.addresses.push_back(address);
    }
    const std::string outline = security::encode(profile);
    if (outline == published_) return true;

    // `troupe profile rotate` may have given the file another key.
    const auto written = security::decode(exists(profile_file()) ? storage::read_file(profile_file()) : "");
    for (const std::string& key : {written ? written->credential.key : own_key, own_key}) {
      const std::optional<std::string> certificate = coordinator.certify_admin(security::public_key_of(key));
      if (!certificate) continue;
      profile.credential = {*certificate, key};
      storage::replace_file(profile_file(), security::encode(profile));
      published_ = outline;
      return true;
    }
    return false;
  }

  v1::ConfigReload reload() {
    const std::scoped_lock lock(reloading_);
    v1::ConfigReload result = invocation_.configuration.load();
    if (!result.errors().empty()) {
      spdlog::error("the config is not reloaded: {}", fmt::join(result.errors(), "; "));
      return result;
    }
    assembly_->worker().set_capacity(invocation_.configuration.capacity());
    spdlog::info("the config is reloaded; changed: [{}]; needs a restart: [{}]", fmt::join(result.changed(), ", "),
                 fmt::join(result.needs_restart(), ", "));
    return result;
  }

  v1::NodeLogs collect_logs() {
    v1::NodeLogs logs;
    const auto add = [&](const char* name, std::string content) {
      v1::NodeLogs::File& file = *logs.add_files();
      file.set_name(name);
      file.set_content(std::move(content));
    };
    add("node.log", fmt::to_string(fmt::join(invocation_.log->last_formatted(), "")));
    add("heartbeat.txt", assembly_->worker().heartbeat().DebugString());
    add("config.txt", invocation_.configuration.current().DebugString());
    add("cluster.txt", membership_.view()->DebugString());
    if (const Coordinator* coordinator = assembly_->coordinator()) add("etcd.log", coordinator->etcd_log());
    return logs;
  }

  // One deadline bounds all stages, and a stage that overruns it is not waited for.
  int shut_down() {
    spdlog::info("stopping; running jobs go on under the keeper");
    std::vector<std::string> finished;
    const auto note = [&](std::string_view stage) {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
      finished.emplace_back(stage);
    };
    const std::chrono::milliseconds deadline(invocation_.configuration.current().shutdown_deadline_ms());
    std::promise<void> stopped;
    const std::jthread watchdog([&, done = stopped.get_future()] {
      if (done.wait_for(deadline) == std::future_status::ready) return;
      const std::scoped_lock lock(mutex_);
      spdlog::critical("the shutdown deadline has passed; stages finished: [{}]", fmt::join(finished, ", "));
      std::_Exit(1);
    });
    assembly_->stop(note);
    enrolment_.stop();
    assembly_.reset();
    note("closing");
    stopped.set_value();
    spdlog::info("stopped; stages finished: [{}]", fmt::join(finished, ", "));
    return failed_ ? 1 : 0;
  }

  const StopSignals signals_;
  const Invocation invocation_;
  const storage::DataDirectory directory_;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> announced_ = false;
  std::mutex reloading_;
  std::mutex mutex_;
  bool stopping_ = false;
  std::string published_;
  uint64_t last_progress_ = 0;
  uint64_t shed_at_ = 0;
  actors::Membership membership_;
  actors::Enrolment enrolment_;
  std::optional<Assembly> assembly_;
};

std::shared_ptr<LogRing> start_logging() {
  auto ring = std::make_shared<LogRing>(kLogLinesKept);
  spdlog::set_default_logger(std::make_shared<spdlog::logger>(
      "node", spdlog::sinks_init_list{std::make_shared<spdlog::sinks::stderr_sink_mt>(), ring}));
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  // What gRPC would log, a failed call reports.
  gpr_set_log_function([](gpr_log_func_args* entry) { spdlog::debug("gRPC: {}", entry->message); });
  return ring;
}

std::expected<Invocation, std::string> read_invocation(const NodeOptions& options, Configuration& configuration) {
  Invocation invocation{options, configuration, {}, {}, start_logging()};
  if (const v1::ConfigReload loaded = configuration.load(); !loaded.errors().empty()) {
    return std::unexpected(fmt::to_string(fmt::join(loaded.errors(), "\n")));
  }
  if (!options.name.empty() && !actors::is_node_name(options.name))
    return std::unexpected(fmt::format("troupe: {}", kNameRule));
  if (!options.listen.empty()) {
    Endpoint& endpoint = invocation.endpoint.emplace();
    if (!RE2::FullMatch(options.listen, R"((\[[0-9A-Fa-f:.]+\]|[\w.-]+):(\d+))", &endpoint.host, &endpoint.port)) {
      return std::unexpected("troupe: --listen takes HOST:PORT, such as 127.0.0.1:7400");
    }
    endpoint.advertised_host = configuration.current().advertise();
    if (endpoint.advertised_host.empty())
      endpoint.advertised_host = is_wildcard(endpoint.host) ? host_name() : endpoint.host;
  }
  if (options.join.empty()) return invocation;
  auto token = security::decode_token(options.join);
  if (!token) return std::unexpected("troupe: --join: " + token.error());
  invocation.token = *std::move(token);
  return invocation;
}

}  // namespace

int run_node(const NodeOptions& options) {
  Configuration configuration(options);
  auto invocation = read_invocation(options, configuration);
  if (!invocation) {
    fmt::print(stderr, "{}\n", invocation.error());
    return 2;
  }
  prepare_process();
  auto directory = storage::DataDirectory::claim(options.data_dir);
  if (!directory) throw std::runtime_error(directory.error());
  return StandingNode(*std::move(invocation), *std::move(directory)).serve();
}

}  // namespace troupe::cli

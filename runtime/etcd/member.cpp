#include "runtime/etcd/member.hpp"

#include <fmt/core.h>
#include <netdb.h>

#include <array>
#include <condition_variable>
#include <mutex>
#include <sstream>
#include <thread>

#include "runtime/etcd/client.hpp"
#include "runtime/etcd/member_directory.hpp"
#include "runtime/etcd/process.hpp"
#include "storage/file.hpp"

namespace troupe::etcd {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr std::chrono::milliseconds kFirstBackoff = 50ms;
constexpr std::chrono::milliseconds kLongestBackoff = 3s;
constexpr auto kSteadyAfter = 5s;
constexpr auto kStopCheckInterval = 200ms;
constexpr auto kStopGrace = 500ms;

// etcd listens only on IP addresses.
std::string numeric_host(std::string host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
    throw std::runtime_error(fmt::format("cannot resolve '{}' for etcd to listen on: {}", host, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  std::array<char, NI_MAXHOST> ip{};
  getnameinfo(found->ai_addr, found->ai_addrlen, ip.data(), ip.size(), nullptr, 0, NI_NUMERICHOST);
  return found->ai_family == AF_INET6 ? fmt::format("[{}]", ip.data()) : ip.data();
}

// The v2 API is off by default, and later releases refuse its flag.
std::vector<std::string> command_line(const Member::Settings& settings, const MemberDirectory& directory) {
  std::vector<std::string> words{settings.program};
  const auto flag = [&](std::string_view name, const auto& value) {
    words.push_back(fmt::format("--{}={}", name, value));
  };
  const std::string host = numeric_host(settings.bind_host);
  const auto listening = [&](const std::string& address) {
    return fmt::format("https://{}:{}", host, address.substr(address.rfind(':') + 1));
  };
  std::string cluster = fmt::format("{0}=https://{0}", settings.peer_address);
  for (const std::string& other : settings.others) cluster += fmt::format(",{0}=https://{0}", other);

  flag("name", settings.peer_address);
  flag("data-dir", directory.data().string());
  flag("listen-peer-urls", listening(settings.peer_address));
  flag("listen-client-urls", listening(settings.client_address));
  flag("initial-advertise-peer-urls", "https://" + settings.peer_address);
  flag("advertise-client-urls", "https://" + settings.client_address);
  flag("initial-cluster", cluster);
  flag("initial-cluster-state", settings.others.empty() ? "new" : "existing");
  flag("initial-cluster-token", settings.cluster_token);

  for (const std::string side : {"", "peer-"}) {
    flag(side + "cert-file", directory.credential().string());
    flag(side + "key-file", directory.credential().string());
    flag(side + "trusted-ca-file", directory.authority().string());
    flag(side + "client-cert-auth", true);
  }
  // A peer's source address need not be the one that it advertises. Its certificate is still verified.
  flag("experimental-peer-skip-client-san-verification", true);
  flag("enable-grpc-gateway", false);
  flag("enable-pprof", false);

  flag("pre-vote", true);
  flag("election-timeout", settings.election_timeout.count());
  flag("heartbeat-interval", settings.election_timeout.count() / 5);
  // The check refuses any change until all voters have been connected for 5 s.
  flag("strict-reconfig-check", false);

  flag("max-request-bytes", kMaxRequestBytes);
  flag("snapshot-count", 1000);
  flag("max-snapshots", 2);
  flag("max-wals", 2);
  // Durability comes from the write-ahead log, and each of the backend's commits syncs twice.
  flag("backend-batch-interval", "1s");
  flag("backend-batch-limit", 500);

  flag("logger", "zap");
  flag("log-outputs", "stderr");
  flag("log-level", "warn");
  return words;
}

// One commit is in flight at a time. A second processor sends it on while the first syncs it, and more only spin. An
// eager collector saves a fifth of the memory.
const std::vector<std::string> kEnvironment{"GOMAXPROCS=2", "GOGC=25"};

// The message of a log line that is fatal or tells of removal, or else the first line of a panic or of a refused flag.
std::string cause_in(const std::string& output) {
  constexpr size_t kLongestCause = 400;
  std::string cause;
  std::istringstream lines(output);
  for (std::string line; cause.empty() && std::getline(lines, line);) {
    const size_t message = line.find(R"("msg":)");
    if (line.starts_with("panic:") || line.starts_with("flag ")) {
      cause = line;
    } else if (message != std::string::npos &&
               (line.contains(R"("level":"fatal")") || line.contains("permanently removed"))) {
      cause = line.substr(message, line.find(R"(,"stacktrace")") - message);
    }
  }
  return cause.empty() ? "" : ": " + cause.substr(0, kLongestCause);
}

}  // namespace

// Its thread is the process's parent, and lives for as long as the member.
class Member::Supervisor {
 public:
  Supervisor(Settings settings, const security::Credential& credential)
      : settings_(std::move(settings)), directory_(settings_.directory) {
    std::filesystem::create_directories(settings_.directory);
    std::filesystem::permissions(settings_.directory, std::filesystem::perms::owner_all);
    storage::replace_file(directory_.authority(), settings_.authority);
    set_credential(credential);
    thread_ = std::jthread([this](const std::stop_token& stop) { supervise(stop); });
  }

  void set_credential(const security::Credential& credential) {
    const std::scoped_lock lock(mutex_);
    if (credential == credential_) return;
    storage::replace_file(directory_.credential(), credential.certificate + "\n" + credential.key);
    credential_ = credential;
  }

  std::string problem() const {
    const std::scoped_lock lock(mutex_);
    return problem_;
  }

 private:
  void supervise(const std::stop_token& stop) {
    for (auto backoff = kFirstBackoff; !stop.stop_requested(); backoff = std::min(2 * backoff, kLongestBackoff)) {
      const auto began = steady_clock::now();
      std::string ending = run(stop);
      if (steady_clock::now() - began > kSteadyAfter) backoff = kFirstBackoff;
      std::unique_lock lock(mutex_);
      problem_ = std::move(ending);
      std::condition_variable_any().wait_for(lock, stop, backoff, [] { return false; });
    }
  }

  // Returns why the process ended.
  std::string run(const std::stop_token& stop) try {
    constexpr size_t kOutputKept = size_t{32} << 10;
    // etcd would take what a first start left for a member of no cluster, and wait for ever.
    if (!directory_.has_data()) std::filesystem::remove_all(directory_.data());
    Process process(command_line(settings_, directory_), kEnvironment);
    const auto steady = steady_clock::now() + kSteadyAfter;

    std::string output;
    while (!stop.stop_requested()) {
      const auto text = process.read(kStopCheckInterval);
      if (!text) return "etcd ended with " + process.finish() + cause_in(output);
      if (!text->empty()) directory_.append_to_log(*text);
      output += *text;
      output.erase(0, output.size() - std::min(output.size(), kOutputKept));
      if (steady_clock::now() > steady) {
        const std::scoped_lock lock(mutex_);
        problem_.clear();
      }
    }
    wind_down(process);
    return "";
  } catch (const std::runtime_error& error) {
    return error.what();
  }

  // Asked to stop, etcd first passes its leadership on.
  void wind_down(Process& process) const {
    process.terminate();
    for (const auto deadline = steady_clock::now() + kStopGrace; steady_clock::now() < deadline;) {
      const auto text = process.read(50ms);
      if (!text) return;
      directory_.append_to_log(*text);
    }
  }

  const Settings settings_;
  const MemberDirectory directory_;
  mutable std::mutex mutex_;
  security::Credential credential_;
  std::string problem_;
  std::jthread thread_;
};

std::expected<void, std::string> Member::check_program(const std::string& program) {
  constexpr std::string_view kAdvice = "install etcd 3.4 or later (on Debian: apt install etcd-server)";
  std::string output;
  try {
    Process process({program, "--version"}, {});
    for (const auto deadline = steady_clock::now() + 10s; !output.contains('\n') && steady_clock::now() < deadline;) {
      const auto text = process.read(100ms);
      if (!text || output.size() > 4096) break;
      output += *text;
    }
  } catch (const std::system_error& error) {
    return std::unexpected(fmt::format("{}; {}", error.what(), kAdvice));
  }

  const std::string line = output.substr(0, output.find('\n'));
  constexpr std::string_view kLabel = "etcd Version: ";
  std::pair<int, int> version;
  char dot = 0;
  if (line.starts_with(kLabel))
    std::istringstream(line.substr(kLabel.size())) >> version.first >> dot >> version.second;
  if (version >= std::pair(3, 4)) return {};
  return std::unexpected(fmt::format("{} --version says '{}'; {}", program, line, kAdvice));
}

bool Member::has_data(const std::filesystem::path& directory) { return MemberDirectory(directory).has_data(); }
std::string Member::log_tail(const std::filesystem::path& directory) { return MemberDirectory(directory).log_tail(); }

Member::Member(Settings settings, const security::Credential& credential)
    : supervisor_(std::make_unique<Supervisor>(std::move(settings), credential)) {}
Member::~Member() = default;

void Member::set_credential(const security::Credential& credential) { supervisor_->set_credential(credential); }
std::string Member::problem() const { return supervisor_->problem(); }

}  // namespace troupe::etcd

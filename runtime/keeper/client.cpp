#include "runtime/keeper/client.hpp"

#include <sys/socket.h>

#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/keeper/channel.hpp"
#include "runtime/keeper/launcher.hpp"

namespace troupe::keeper {
namespace {

// A keeper that is exiting holds its directory until its results are on disk.
constexpr std::chrono::seconds kHandOverPatience{60};
constexpr std::chrono::milliseconds kHandOverPause{10};

auto client_closed() { return std::unexpected<std::string>("the connection to the keeper is closed"); }

}  // namespace

// The open connections, each idle or lent to one call.
class Client::Pool {
 public:
  using Connection = std::list<Channel>::iterator;

  std::optional<Connection> take_idle() {
    const std::lock_guard lock(mutex_);
    if (closed_ || idle_.empty()) return std::nullopt;
    const Connection connection = idle_.back();
    idle_.pop_back();
    return connection;
  }

  void give_back(Connection connection) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(connection);
  }

  void drop(Connection connection) {
    const std::lock_guard lock(mutex_);
    connections_.erase(connection);
  }

  Fallible<Connection> connect(const Settings& settings) {
    const std::lock_guard one_at_a_time(connecting_);
    const auto deadline = std::chrono::steady_clock::now() + kHandOverPatience;
    while (!closed()) {
      const auto connection = try_to_connect(settings);
      if (!connection) return std::unexpected(connection.error());
      if (*connection) return **connection;
      if (std::chrono::steady_clock::now() > deadline) {
        return std::unexpected("a keeper holds " + settings.directory.string() + " and does not answer; end it");
      }
      std::unique_lock lock(mutex_);
      closing_.wait_for(lock, kHandOverPause, [this] { return closed_; });
    }
    return client_closed();
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    for (const Channel& channel : connections_) shutdown(channel.socket(), SHUT_RDWR);
    closing_.notify_all();
  }

  bool closed() {
    const std::lock_guard lock(mutex_);
    return closed_;
  }

 private:
  Connection adopt(Descriptor socket) {
    const std::lock_guard lock(mutex_);
    if (closed_) shutdown(socket.get(), SHUT_RDWR);
    return connections_.emplace(connections_.end(), std::move(socket));
  }

  // Gives nothing while the directory is held by a keeper that is starting or exiting.
  Fallible<std::optional<Connection>> try_to_connect(const Settings& settings) {
    auto socket = dial_keeper(settings.directory);
    const bool launching = socket && !*socket;
    if (launching) socket = launch_keeper(settings);
    if (!socket) return std::unexpected(socket.error());

    const auto connection = adopt(std::move(*socket));
    v1::KeeperReply greeting;
    const bool greeted = connection->receive(greeting);
    if (greeted && !greeting.has_error()) return connection;

    drop(connection);
    if (!greeted && launching && !closed()) return std::unexpected(settings.program.string() + " ended as it started");
    if (greeted && greeting.error().code() == v1::KeeperError::FAILED) {
      return std::unexpected("the keeper " + greeting.error().message());
    }
    return std::nullopt;
  }

  std::mutex connecting_;  // Keeps concurrent calls from each starting a keeper.
  std::mutex mutex_;
  std::condition_variable closing_;
  std::list<Channel> connections_;
  std::vector<Connection> idle_;
  bool closed_ = false;
};

Client::Client(Settings settings) : settings_(std::move(settings)), pool_(std::make_unique<Pool>()) {}

Client::~Client() = default;

std::expected<v1::KeeperReply, std::string> Client::call(const v1::KeeperRequest& request) {
  if (request.ByteSizeLong() > Channel::kMaxMessageBytes) {
    v1::KeeperReply refusal;
    refusal.set_id(request.id());
    refusal.mutable_error()->set_message("the request to the keeper is larger than 256 MiB");
    return refusal;
  }
  while (true) {
    const auto idle = pool_->take_idle();
    const auto connection = idle ? *idle : pool_->connect(settings_);
    if (!connection) return std::unexpected(connection.error());

    v1::KeeperReply reply;
    if ((*connection)->send(request) && (*connection)->receive(reply)) {
      pool_->give_back(*connection);
      return reply;
    }
    const bool never_read = errno == EPIPE || errno == ECONNRESET;
    pool_->drop(*connection);
    if (pool_->closed()) return client_closed();
    if (!idle || !never_read) return std::unexpected("the keeper went away before it answered");
  }
}

void Client::close() { pool_->close(); }

std::filesystem::path Client::log_path(std::string_view sandbox) const {
  return settings_.directory / "sandboxes" / sandbox / "log";
}

}  // namespace troupe::keeper

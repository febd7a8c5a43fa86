#include "cli/connection.hpp"

#include <fmt/format.h>
#include <grpc/support/log.h>

#include <algorithm>
#include <thread>

#include "runtime/transport/channel.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;

// A server that shuts down cancels the calls in progress.
bool is_outage(const grpc::Status& status) {
  return status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED;
}

bool lacks_leader(const grpc::Status& status) {
  return status.error_code() == grpc::UNAVAILABLE && status.error_message().starts_with("no leader");
}

bool had_connection(const grpc::ClientContext& context) { return context.auth_context()->IsPeerAuthenticated(); }

std::shared_ptr<grpc::Channel> dial(const security::Profile& profile) {
  // What gRPC would log, a failed call reports.
  gpr_set_log_function([](gpr_log_func_args*) {});
  // Never destroyed, so that no command waits for gRPC to shut down.
  static auto& channels = *new std::vector<std::shared_ptr<grpc::Channel>>;
  return channels.emplace_back(transport::connect(profile));
}

// gRPC gives the chain of causes, of which the last says the most.
std::string_view root_cause(std::string_view message) {
  while (message.ends_with(": ")) message.remove_suffix(2);
  const size_t colon = message.rfind(": ");
  return colon == std::string_view::npos ? message : message.substr(colon + 2);
}

}  // namespace

Connection::Connection(const security::Profile& profile, Patience patience, const std::filesystem::path& address_file)
    : profile_(profile), book_(profile.addresses, address_file), patience_(patience) {
  profile_.addresses = book_.addresses();
  use(dial(profile_));
}

void Connection::note_answer() {
  connected_ = true;
  outage_ = {};
}

Result<> Connection::repeat(const std::function<grpc::Status(grpc::ClientContext&)>& attempt) {
  for (outage_ = {};; pause()) {
    const Clock::time_point asked_at = Clock::now();
    grpc::ClientContext context;
    const grpc::Status status = attempt(context);
    learn_addresses(context);
    // A call that broke off may have been carried out, so what counts is whether it had a connection.
    connected_ = connected_ || !is_outage(status) || had_connection(context);
    if (status.ok()) return {};
    const bool may_pass = is_outage(status) || status.error_code() == grpc::RESOURCE_EXHAUSTED;
    if (!may_pass || !has_patience_for(status, asked_at)) return failure_of(status);
    tell_once(status);
    if (is_outage(status)) move_on(context);
  }
}

std::unexpected<Failure> Connection::in_doubt(Failure failure) const {
  if (failure.exit == Exit::kUnreachable && connected_) {
    failure.message += "\nThe run may have started. Look at `troupe runs` before you try again.";
  }
  return std::unexpected(std::move(failure));
}

void Connection::use(std::shared_ptr<grpc::Channel> channel) {
  channel_ = std::move(channel);
  stub_.emplace(channel_);
}

void Connection::learn_addresses(const grpc::ClientContext& context) {
  if (profile_.addresses.empty()) return;
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto found = trailers.find("troupe-coordinators");
  if (found != trailers.end()) book_.learn({found->second.data(), found->second.size()});
}

bool Connection::has_patience_for(const grpc::Status& status, Clock::time_point asked_at) {
  const Clock::time_point now = Clock::now();
  if (lacks_leader(status)) {
    outage_.since.reset();
    if (!outage_.leaderless_since) outage_.leaderless_since = asked_at;
    return tell_ || now - *outage_.leaderless_since < patience_.without_leader;
  }
  if (!outage_.since) outage_.since = now;
  return now - *outage_.since < (connected_ ? patience_.once_connected : patience_.at_first);
}

// A coordinator has waited for a leader before it says that there is none, so that is news at once.
void Connection::tell_once(const grpc::Status& status) {
  if (!tell_ || !connected_ || outage_.told) return;
  if (!lacks_leader(status) && Clock::now() - *outage_.since <= 1s) return;
  outage_.told = true;
  const std::string message = status.error_message();
  tell_(fmt::format("Waiting for the cluster: {}", lacks_leader(status) ? message : root_cause(message)));
}

// A channel stays with a coordinator for as long as it answers, even one that is cut off from the rest. So the one that
// failed goes to the end of the list. If it was dialled by name, it is taken to be the first.
void Connection::move_on(const grpc::ClientContext& failed) {
  std::vector<std::string>& order = profile_.addresses;
  const std::vector<std::string> known = book_.addresses();
  const bool changed = !std::ranges::is_permutation(known, order);
  if (changed) order = known;
  const bool rotates = order.size() > 1 && had_connection(failed);
  if (rotates) {
    const std::string peer = failed.peer();
    const auto found = std::ranges::find_if(order, [&](const auto& address) { return peer.ends_with(":" + address); });
    std::ranges::rotate(order, std::next(found == order.end() ? order.begin() : found));
  }
  if (changed || rotates) use(transport::connect(profile_));
}

// The first pause of an outage is none. A channel makes no progress in connecting unless some thread waits on it.
void Connection::pause() {
  const auto length = std::exchange(outage_.pause, std::clamp(outage_.pause * 2, 10ms, 200ms));
  if (length == 0ms) return;
  std::this_thread::sleep_for(length);
  if (!profile_.addresses.empty()) channel_->WaitForConnected(std::chrono::system_clock::now() + 300ms);
}

std::unexpected<Failure> Connection::failure_of(const grpc::Status& status) const {
  if (status.error_code() == grpc::INVALID_ARGUMENT) return fail(Exit::kUsage, status.error_message());
  if (lacks_leader(status)) return fail(Exit::kUnreachable, status.error_message());
  if (!is_outage(status) && status.error_message().empty()) {
    return fail(Exit::kFailed, fmt::format("the node refused the call with gRPC code {}", +status.error_code()));
  }
  if (!is_outage(status) || profile_.addresses.empty()) return fail(Exit::kFailed, status.error_message());

  const std::string addresses = fmt::to_string(fmt::join(book_.addresses(), ", "));
  if (status.error_message().contains("certificate verify failed")) {
    return fail(
        Exit::kUnreachable,
        fmt::format("the node at {} is not of this profile's cluster; use the profile that it wrote", addresses));
  }
  return fail(Exit::kUnreachable,
              fmt::format("cannot reach the cluster at {}: {}\nCheck that `troupe node` runs there, and that the "
                          "profile is the one that it wrote.",
                          addresses, root_cause(status.error_message())));
}

}  // namespace troupe::cli

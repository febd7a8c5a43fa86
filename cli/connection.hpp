#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/address_book.hpp"
#include "cli/client.hpp"
#include "proto/admin.grpc.pb.h"

namespace troupe::cli {

// A Client's way to its cluster: which coordinator it asks, and for how long it asks again.
class Connection {
 public:
  Connection(const security::Profile& profile, Patience patience, const std::filesystem::path& address_file);
  explicit Connection(std::shared_ptr<grpc::Channel> channel) { use(std::move(channel)); }

  // These may be others after each attempt.
  v1::Admin::Stub& stub() { return *stub_; }
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }

  void persevere(Client::Teller tell) { tell_ = std::move(tell); }

  // Makes attempts until one succeeds, one is refused for good, or patience runs out.
  Result<> repeat(const std::function<grpc::Status(grpc::ClientContext&)>& attempt);

  // An answer, or part of one, renews the patience.
  void note_answer();

  // For a call that starts a run or an attempt.
  std::unexpected<Failure> in_doubt(Failure failure) const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Outage {
    std::optional<Clock::time_point> since;
    std::optional<Clock::time_point> leaderless_since;
    std::chrono::milliseconds pause{0};
    bool told = false;
  };

  void use(std::shared_ptr<grpc::Channel> channel);
  void learn_addresses(const grpc::ClientContext& context);
  bool has_patience_for(const grpc::Status& status, Clock::time_point asked_at);
  void tell_once(const grpc::Status& status);
  void move_on(const grpc::ClientContext& failed);
  void pause();
  std::unexpected<Failure> failure_of(const grpc::Status& status) const;

  security::Profile profile_;  // Its addresses are in the order now dialled; it has none for a node in this process.
  AddressBook book_;
  Patience patience_;
  std::shared_ptr<grpc::Channel> channel_;
  std::optional<v1::Admin::Stub> stub_;
  Client::Teller tell_;
  bool connected_ = false;
  Outage outage_;
};

}  // namespace troupe::cli

#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "cli/failure.hpp"
#include "proto/admin.pb.h"
#include "runtime/security/profile.hpp"

namespace grpc {
class Channel;
}

namespace troupe::cli {

// How long a client goes on repeating a call to a cluster that is away or busy.
struct Patience {
  std::chrono::milliseconds at_first = std::chrono::seconds(3);
  std::chrono::milliseconds once_connected = std::chrono::seconds(90);  // Enough for a node to restart.
};

// The admin API as blocking calls. A call that may pass is repeated unchanged, so it takes effect once. For one thread.
class Client {
 public:
  // Takes the next bytes of an upload; false means that there is no use in going on.
  using ByteSink = std::function<bool(std::string_view)>;

  // A client of a cluster.
  explicit Client(const security::Profile& profile, Patience patience = {});
  // A client of a node in this process.
  explicit Client(std::shared_ptr<grpc::Channel> channel);
  Client(Client&&) noexcept;
  ~Client();

  // `tell` gets a line for the user when a cluster that was reached before stays away for a while.
  void on_outage(std::function<void(std::string_view)> tell);

  // Returns the digest. `produce` writes the whole archive, and is called again if the upload is repeated.
  Result<std::string> upload_snapshot(const std::function<Result<>(const ByteSink&)>& produce);
  // Returns the run's id.
  Result<std::string> submit(v1::SubmitRequest request);

  Result<v1::ListRunsResponse> list_runs(uint32_t page_size, const std::string& page_token);
  Result<v1::GetRunResponse> get_run(const std::string& run, const std::string& page_token = {});
  // The run with the jobs of all pages.
  Result<v1::GetRunResponse> get_whole_run(const std::string& run);
  Result<v1::WatchRunResponse> watch_run(const std::string& run, uint64_t cursor, std::chrono::milliseconds wait);
  // While the run lasts, `explain` is called every few seconds until it returns true.
  Result<v1::Run> wait_run(const std::string& run, std::function<bool(const v1::Run&)> explain);
  Result<v1::Run> cancel_run(const std::string& run, bool force);
  Result<v1::Run> rerun(const std::string& run, bool all);
  Result<v1::JobDetail> get_job(const v1::GetJobRequest& request);

  // Gives `receive` each page that the log holds now, once, until it returns false. A missing log has no pages.
  Result<> read_log(v1::ReadLogRequest request, const std::function<bool(const v1::LogPage&)>& receive);

  Result<v1::ListActorsResponse> list_actors(const std::string& kind, const std::string& page_token);
  Result<v1::Actor> get_actor(const std::string& address);
  Result<v1::ListDeadLettersResponse> list_dead_letters();
  Result<> settle_dead_letter(const std::string& id, v1::SettleDeadLetterRequest::Action action);

 private:
  class Connection;

  std::unique_ptr<Connection> connection_;
};

// Names a job's latest attempt.
v1::GetJobRequest request_for(const std::string& run, const v1::Job& job);

}  // namespace troupe::cli

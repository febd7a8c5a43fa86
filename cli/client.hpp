#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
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
  std::chrono::milliseconds without_leader = std::chrono::seconds(10);
};

class Connection;
class NewFile;

// The admin API as blocking calls. A call that may pass is repeated unchanged, so it takes effect once. For one thread.
class Client {
 public:
  // Takes the next bytes of an upload; false means that there is no use in going on.
  using ByteSink = std::function<bool(std::string_view)>;

  // Takes a line for the user.
  using Teller = std::function<void(std::string_view)>;

  // A client of a cluster. It keeps the addresses that it learns in `address_file`, if there is one.
  explicit Client(const security::Profile& profile, Patience patience = {},
                  const std::filesystem::path& address_file = {});
  // A client of a node in this process.
  explicit Client(std::shared_ptr<grpc::Channel> channel);
  Client(Client&&) noexcept;
  ~Client();

  // While there is a `tell`, calls wait for a leader for as long as some coordinator answers. It is told once of each
  // outage that lasts a while.
  void persevere(Teller tell);

  // Calls the unary method that takes this type of request. Throws std::logic_error if none answers with `Response`.
  template <typename Response>
  Result<Response> call(const google::protobuf::Message& request) {
    Response response;
    if (const Result<> done = call_into(request, response); !done) return std::unexpected(done.error());
    return response;
  }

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

  // Fills the file, from its start again after an outage, and returns its size.
  Result<uint64_t> download_backup(NewFile& file);

 private:
  Result<> call_into(const google::protobuf::Message& request, google::protobuf::Message& response);

  std::unique_ptr<Connection> connection_;
};

// Lets the cluster tell a repeated call from a new one.
std::string new_request_id();

// Names a job's latest attempt.
v1::GetJobRequest request_for(const std::string& run, const v1::Job& job);

}  // namespace troupe::cli

// The benchmark's gRPC client, which keeps an interpreter's overhead out of the figures.
//
// `bench PROFILE` prints "ready", then answers each line of its input:
//
//   RUNS FILE   ->   BEGAN ACCEPTED ENDED SUCCEEDED
//
// It submits the workflow in FILE that many times and waits for every run. The times are nanoseconds since 1970: of
// the first call, the last answer to a submission and the last result. SUCCEEDED counts jobs. The first line opens the
// one channel, so the profile need not exist before it. The client waits out any outage of the cluster.

#include <grpcpp/channel.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <future>
#include <iostream>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <vector>

#include "proto/admin.grpc.pb.h"
#include "runtime/security/keys.hpp"
#include "runtime/security/profile.hpp"
#include "runtime/transport/channel.hpp"

namespace troupe::bench {
namespace {

using Clock = std::chrono::system_clock;  // The clock that jobs stamp with.
using Stub = v1::Admin::Stub;

constexpr int kCallsAtOnce = 8;
constexpr size_t kRequestIdBytes = 16;
constexpr std::chrono::milliseconds kPauseBetweenTries{10};

struct Outcome {
  Clock::time_point began = Clock::time_point::max();
  Clock::time_point accepted;
  Clock::time_point ended;
  uint64_t succeeded = 0;
};

std::string content_of(const std::string& path) {
  const std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

std::shared_ptr<grpc::Channel> open_channel(const std::string& profile_path) {
  const auto profile = security::decode(content_of(profile_path));
  if (!profile) throw std::runtime_error(profile_path + " is not a profile: " + profile.error());
  return transport::connect(*profile);
}

// Like the command line, it repeats a call that the node is too busy to take or that an outage breaks off, and the
// first repeat in an outage comes at once. The channel finds another of the profile's coordinators by itself.
template <typename Request, typename Response>
Response call(Stub& stub, grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
              const Request& request) {
  for (bool first = true;; first = false) {
    grpc::ClientContext context;
    context.set_wait_for_ready(true);
    Response response;
    const grpc::Status status = (stub.*method)(&context, request, &response);
    if (status.ok()) return response;
    const bool busy = status.error_code() == grpc::RESOURCE_EXHAUSTED;
    const bool outage = status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED;
    if (!busy && !outage) throw std::runtime_error(status.error_message());
    if (busy || !first) std::this_thread::sleep_for(kPauseBetweenTries);
  }
}

// Submits all its runs before it waits for any, so that the node's slots are what limits the jobs.
Outcome run_in_turn(Stub& stub, const std::string& workflow, int runs) {
  v1::SubmitRequest request;
  request.set_path("bench.yml");
  request.set_workflow(workflow);
  std::vector<v1::WaitRunRequest> waits(runs);

  Outcome outcome{.began = Clock::now()};
  for (v1::WaitRunRequest& wait : waits) {
    request.set_request_id(security::random_hex(kRequestIdBytes));
    wait.set_run(call(stub, &Stub::Submit, request).run());
  }
  outcome.accepted = Clock::now();
  for (const v1::WaitRunRequest& wait : waits) {
    const v1::Run run = call(stub, &Stub::WaitRun, wait);
    if (run.status() != v1::STATUS_SUCCESS) throw std::runtime_error("a run failed: " + run.ShortDebugString());
    outcome.succeeded += run.counts().success();
  }
  outcome.ended = Clock::now();
  return outcome;
}

Outcome run_at_once(Stub& stub, const std::string& workflow, int runs) {
  if (runs == 1) return run_in_turn(stub, workflow, runs);

  std::vector<std::future<Outcome>> lanes;
  for (int lane = 0; lane < std::min(runs, kCallsAtOnce); ++lane) {
    const int share = runs / kCallsAtOnce + (lane < runs % kCallsAtOnce ? 1 : 0);
    lanes.push_back(std::async(std::launch::async, [&, share] { return run_in_turn(stub, workflow, share); }));
  }
  Outcome whole;
  for (std::future<Outcome>& lane : lanes) {
    const Outcome part = lane.get();
    whole.began = std::min(whole.began, part.began);
    whole.accepted = std::max(whole.accepted, part.accepted);
    whole.ended = std::max(whole.ended, part.ended);
    whole.succeeded += part.succeeded;
  }
  return whole;
}

void print(const Outcome& outcome) {
  for (const Clock::time_point time : {outcome.began, outcome.accepted, outcome.ended}) {
    std::cout << std::chrono::nanoseconds(time.time_since_epoch()).count() << ' ';
  }
  std::cout << outcome.succeeded << '\n' << std::flush;
}

void serve(const std::string& profile_path) {
  transport::warm_up();
  std::cout << "ready\n" << std::flush;

  std::optional<Stub> stub;
  int runs = 0;
  for (std::string file; std::cin >> runs >> file;) {
    if (!stub) stub.emplace(open_channel(profile_path));
    print(run_at_once(*stub, content_of(file), runs));
  }
}

}  // namespace
}  // namespace troupe::bench

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: bench PROFILE\n";
    return 2;
  }
  try {
    troupe::bench::serve(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << "bench: " << error.what() << '\n';
    return 1;
  }
}

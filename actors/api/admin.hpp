#pragma once

#include <array>
#include <expected>
#include <filesystem>
#include <functional>
#include <string>

#include "actors/api/log_reader.hpp"
#include "proto/admin.pb.h"
#include "runtime/entity/kernel.hpp"
#include "runtime/entity/thread_pool.hpp"
#include "storage/blob_store.hpp"

namespace troupe::actors {

template <class T>
using Answered = std::expected<T, entity::Refusal>;

// Called once, on any thread. It must not block.
template <class T>
using Answer = std::function<void(Answered<T>)>;

// The admin API, whatever carries it: turns each request into messages to entities. No call blocks its caller.
class Admin {
 public:
  struct Node {
    entity::Kernel& coordinator;
    entity::Kernel& worker;
    storage::BlobStore& blobs;
    // The log that the agent of an offer is writing.
    std::function<std::filesystem::path(uint64_t offer)> spool_path;
  };
  struct OpenLog {
    LogReader reader;
    bool complete = false;
  };

  explicit Admin(Node node) : node_(std::move(node)) {}

  // `request` must live until the answer.
  void call(const v1::SubmitRequest& request, Answer<v1::SubmitResponse> answer);
  void call(const v1::ListRunsRequest& request, Answer<v1::ListRunsResponse> answer);
  void call(const v1::GetRunRequest& request, Answer<v1::GetRunResponse> answer);
  void call(const v1::WatchRunRequest& request, Answer<v1::WatchRunResponse> answer);
  // Answers after a second at the latest, with the run as it is then.
  void call(const v1::WaitRunRequest& request, Answer<v1::Run> answer);
  void call(const v1::CancelRunRequest& request, Answer<v1::Run> answer);
  void call(const v1::RerunRequest& request, Answer<v1::Run> answer);
  void call(const v1::GetJobRequest& request, Answer<v1::JobDetail> answer);
  void call(const v1::ReadLogRequest& request, Answer<OpenLog> answer);

  void call(const v1::ListActorsRequest& request, const Answer<v1::ListActorsResponse>& answer);
  void call(const v1::GetActorRequest& request, const Answer<v1::Actor>& answer);
  void call(const v1::ListDeadLettersRequest& request, const Answer<v1::ListDeadLettersResponse>& answer);
  void call(const v1::SettleDeadLetterRequest& request, Answer<v1::SettleDeadLetterResponse> answer);

  storage::BlobStore& blobs() const { return node_.blobs; }
  // For work that waits for the disk.
  void in_background(std::function<void()> work) { background_.run(std::move(work)); }

 private:
  struct Role {
    std::string_view name;
    entity::Kernel& kernel;
  };

  template <class Response>
  void ask(entity::Kernel::Request request, Answer<Response> answer);
  template <class Response>
  Answer<Response> with_waiting_reasons(Answer<Response> answer);
  void open_log(const v1::ReadLogRequest& request, bool spool_gone, Answer<OpenLog> answer);

  std::array<Role, 2> roles() const { return {{{"coordinator", node_.coordinator}, {"worker", node_.worker}}}; }
  v1::ListDeadLettersResponse dead_letters() const;

  Node node_;
  entity::ThreadPool background_;
};

}  // namespace troupe::actors

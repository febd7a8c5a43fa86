// The calls about runs, jobs and logs.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "actors/addresses.hpp"
#include "actors/api/admin.hpp"
#include "actors/run/plan.hpp"
#include "proto/job.pb.h"

namespace troupe::actors {
namespace {

using namespace std::chrono_literals;
using entity::make_body;
using entity::Refusal;

constexpr size_t kMaxRequestIdBytes = 128;
// Planning one of this size takes less than waking another thread.
constexpr size_t kQuickWorkflowBytes = 2048;
constexpr std::chrono::milliseconds kLongestWatch = 30s;

std::unexpected<Refusal> long_request_id() {
  return std::unexpected(Refusal{Refusal::Code::invalid, "a request id is at most 128 bytes"});
}

Address address_of(const v1::GetJobRequest& job) {
  return job_address(job.run(), std::max(job.run_attempt(), 1U), job.job());
}

bool waits_for_scheduler(const v1::Job& job) {
  return job.status() == v1::STATUS_QUEUED && job.waiting_reason().empty();
}

// A letter between a job or a run and something else concerns only those. Any other may hold up every job.
bool concerns(const v1::DeadLetter& letter, const Address& run, const Address& job) {
  for (const Address& own : {job, run}) {
    const Address from(letter.from());
    const Address to(letter.to());
    if (from.kind() == own.kind() || to.kind() == own.kind()) return from == own || to == own;
  }
  return true;
}

void blame_dead_letters(const v1::ListDeadLettersResponse& parked, const std::string& run, v1::Job& job) {
  if (parked.letters().empty() || (job.status() != v1::STATUS_QUEUED && job.status() != v1::STATUS_RUNNING)) return;
  const auto letter = std::ranges::find_if(parked.letters(), [&](const v1::DeadLetter& candidate) {
    return concerns(candidate, run_address(run), job_address(run, job.run_attempt(), job.id()));
  });
  if (letter == parked.letters().end()) return;
  job.set_waiting_reason(fmt::format("{}{}dead letter {} holds back messages from {} to {}: {}", job.waiting_reason(),
                                     job.waiting_reason().empty() ? "" : "; ", letter->id(), letter->from(),
                                     letter->to(), letter->error()));
}

}  // namespace

template <class Response>
void Admin::ask(entity::Kernel::Request request, Answer<Response> answer) {
  node_.coordinator.ask(std::move(request), [answer = std::move(answer)](entity::Reply reply) {
    if (!reply) return answer(std::unexpected(std::move(reply.error())));
    // A reused request id may bring back the reply to another kind of request.
    const auto* response = dynamic_cast<const Response*>(reply->get());
    if (response == nullptr)
      return answer(std::unexpected(Refusal{Refusal::Code::invalid, "that request id is taken"}));
    answer(*response);
  });
}

// The scheduler keeps one reason for all the jobs with the same labels, and is asked for it when someone looks.
template <class Response>
Answer<Response> Admin::with_waiting_reasons(Answer<Response> answer) {
  return [this, answer = std::move(answer)](Answered<Response> page) {
    if (!page) return answer(std::move(page));
    v1::ExplainWaiting question;
    std::map<std::vector<std::string>, int> asked;
    std::vector<std::pair<int, int>> job_and_reason;
    for (int i = 0; i < page->jobs_size(); ++i) {
      const v1::Job& job = page->jobs(i);
      if (!waits_for_scheduler(job)) continue;
      const auto [entry, first] = asked.try_emplace({job.labels().begin(), job.labels().end()}, asked.size());
      if (first) *question.add_labels()->mutable_labels() = job.labels();
      job_and_reason.emplace_back(i, entry->second);
    }

    auto complete = [this, answer, page = *std::move(page), job_and_reason](Answered<v1::WaitingReasons> told) mutable {
      if (!told) return answer(std::unexpected(std::move(told.error())));
      for (const auto& [job, reason] : job_and_reason)
        page.mutable_jobs(job)->set_waiting_reason(told->reasons(reason));
      const v1::ListDeadLettersResponse parked = dead_letters();
      for (v1::Job& job : *page.mutable_jobs()) blame_dead_letters(parked, page.run().id(), job);
      answer(std::move(page));
    };
    if (asked.empty()) return complete(v1::WaitingReasons());
    ask<v1::WaitingReasons>({scheduler_address(), make_body(std::move(question))}, std::move(complete));
  };
}

void Admin::call(const v1::SubmitRequest& request, Answer<v1::SubmitResponse> answer) {
  if (request.request_id().size() > kMaxRequestIdBytes) return answer(long_request_id());
  auto plan = [this, &request, answer = std::move(answer)] {
    Answered<v1::CreateRun> order;
    try {
      order = plan_run(request, node_.blobs);
    } catch (const std::exception& error) {
      order = std::unexpected(Refusal{Refusal::Code::internal, error.what()});
    }
    if (!order) return answer(std::unexpected(std::move(order.error())));
    ask({catalog_address(), make_body(*std::move(order)), request.request_id()}, answer);
  };
  request.workflow().size() <= kQuickWorkflowBytes ? plan() : in_background(std::move(plan));
}

void Admin::call(const v1::ListRunsRequest& request, Answer<v1::ListRunsResponse> answer) {
  ask({catalog_address(), make_body(request)}, std::move(answer));
}

void Admin::call(const v1::GetRunRequest& request, Answer<v1::GetRunResponse> answer) {
  // A run that is still loading its plan would show only some of its jobs.
  ask({run_address(request.run()), make_body(request), "", 5s}, with_waiting_reasons(std::move(answer)));
}

void Admin::call(const v1::WatchRunRequest& request, Answer<v1::WatchRunResponse> answer) {
  const auto patience = std::min(std::chrono::milliseconds(request.wait_ms()), kLongestWatch);
  ask({run_address(request.run()), make_body(request), "", patience}, with_waiting_reasons(std::move(answer)));
}

void Admin::call(const v1::WaitRunRequest& request, Answer<v1::Run> answer) {
  ask({run_address(request.run()), make_body(request), "", 1s}, std::move(answer));
}

void Admin::call(const v1::CancelRunRequest& request, Answer<v1::Run> answer) {
  ask({run_address(request.run()), make_body(request)}, std::move(answer));
}

void Admin::call(const v1::RerunRequest& request, Answer<v1::Run> answer) {
  if (request.request_id().size() > kMaxRequestIdBytes) return answer(long_request_id());
  ask({run_address(request.run()), make_body(request), request.request_id()}, std::move(answer));
}

void Admin::call(const v1::GetJobRequest& request, Answer<v1::JobDetail> answer) {
  ask({address_of(request), make_body(request)}, std::move(answer));
}

void Admin::call(const v1::ReadLogRequest& request, Answer<OpenLog> answer) {
  open_log(request, false, std::move(answer));
}

void Admin::open_log(const v1::ReadLogRequest& request, bool spool_gone, Answer<OpenLog> answer) {
  const auto open = [this, &request, spool_gone, answer](const v1::LogPlace& place) {
    const v1::LogLocation& where = place.location();
    std::optional<OpenLog> log;
    try {
      log.emplace(where.has_spool()  ? LogReader(node_.spool_path(where.spool()))
                  : where.has_blob() ? LogReader(node_.blobs.path(where.blob()))
                                     : LogReader(where.records()),
                  place.complete());
      log->reader.set_epilogue(where.epilogue());
      log->reader.select(request);
    } catch (const std::filesystem::filesystem_error& error) {
      if (!where.has_spool()) return answer(std::unexpected(Refusal{Refusal::Code::internal, error.what()}));
      if (!spool_gone) return open_log(request, true, answer);
      return answer(std::unexpected(Refusal{Refusal::Code::busy, "the log is being stored; try again"}));
    }
    answer(*std::move(log));
  };

  v1::LocateLog locate;
  locate.set_spool_gone(spool_gone);
  ask<v1::LogPlace>({address_of(request.job()), make_body(std::move(locate)), "", 1s},
                    [this, open, answer = std::move(answer)](Answered<v1::LogPlace> place) {
                      if (!place) return answer(std::unexpected(std::move(place.error())));
                      if (place->location().has_records()) return open(*place);
                      in_background([open, place = *std::move(place)] { open(place); });
                    });
}

}  // namespace troupe::actors

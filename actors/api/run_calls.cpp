// The calls about runs and jobs.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "actors/addresses.hpp"
#include "actors/api/api.hpp"
#include "actors/run/plan.hpp"
#include "proto/job.pb.h"

namespace troupe::actors {
namespace {

using namespace std::chrono_literals;
using entity::Refusal;

// Planning one of this size takes less than waking another thread.
constexpr size_t kQuickWorkflowBytes = 2048;
constexpr std::chrono::milliseconds kLongestWatch = 30s;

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

// The scheduler keeps one reason for all the jobs with the same demand, and is asked for it when someone looks.
template <class Response>
Respond with_waiting_reasons(const Api& api, Respond respond) {
  return [&api, respond = std::move(respond)](const Reply& reply) {
    auto page = reply_as<Response>(reply);
    if (!page) return respond(reply);
    v1::ExplainWaiting question;
    std::map<std::string, int> asked;
    std::vector<std::pair<int, int>> job_and_reason;
    for (int i = 0; i < page->jobs_size(); ++i) {
      const v1::Job& job = page->jobs(i);
      if (!waits_for_scheduler(job)) continue;
      v1::Demand demand;
      *demand.mutable_labels() = job.labels();
      *demand.mutable_exclusions() = job.exclusions();
      const auto [entry, first] = asked.try_emplace(demand.SerializeAsString(), asked.size());
      if (first) *question.add_demands() = std::move(demand);
      job_and_reason.emplace_back(i, entry->second);
    }

    auto complete = [&api, respond, page = *std::move(page), job_and_reason](const Reply& explained) mutable {
      const auto told = reply_as<v1::WaitingReasons>(explained);
      if (!told) return respond(explained);
      for (const auto& [job, reason] : job_and_reason)
        page.mutable_jobs(job)->set_waiting_reason(told->reasons(reason));
      const v1::ListDeadLettersResponse parked = all_dead_letters(api);
      for (v1::Job& job : *page.mutable_jobs()) blame_dead_letters(parked, page.run().id(), job);
      respond(make_body(std::move(page)));
    };
    if (asked.empty()) return complete(make_body(v1::WaitingReasons()));
    api.leadership.ask({scheduler_address(), make_body(std::move(question))}, std::move(complete));
  };
}

// A record names a blob only once a majority has it.
std::expected<v1::CreateRun, Refusal> plan_with_blobs(const v1::SubmitRequest& request, Blobs& blobs) {
  const std::string& snapshot = request.origin().snapshot();
  if (!snapshot.empty()) {
    const auto fetched = blobs.fetch(snapshot);
    if (!fetched && fetched.error().code != Refusal::Code::not_found) return std::unexpected(fetched.error());
  }
  auto order = plan_run(request, blobs.store());
  if (!order) return order;
  for (const std::string& name : {snapshot, order->more_pages()}) {
    if (name.empty()) continue;
    if (auto stored = blobs.replicate(name, blobs.store().path(name)); !stored) return std::unexpected(stored.error());
  }
  return order;
}

void submit_run(const Api& api, const v1::SubmitRequest& request, Respond respond) {
  auto plan = [&api, &request, respond = std::move(respond)] {
    Reply order = Desk::guarded([&] { return replying_with(plan_with_blobs(request, api.blobs)); });
    if (!order) return respond(std::move(order));
    api.leadership.ask({catalog_address(), *std::move(order), request.request_id()}, respond);
  };
  const bool quick = request.workflow().size() <= kQuickWorkflowBytes && request.origin().snapshot().empty();
  quick ? plan() : api.desk.in_background(std::move(plan));
}

// A run that is still loading its plan would show only some of its jobs.
void get_run(const Api& api, const v1::GetRunRequest& request, Respond respond) {
  api.leadership.ask({run_address(request.run()), make_body(request), "", 5s},
                     with_waiting_reasons<v1::GetRunResponse>(api, std::move(respond)));
}

void watch_run(const Api& api, const v1::WatchRunRequest& request, Respond respond) {
  const auto patience = std::min(std::chrono::milliseconds(request.wait_ms()), kLongestWatch);
  api.leadership.ask({run_address(request.run()), make_body(request), "", patience},
                     with_waiting_reasons<v1::WatchRunResponse>(api, std::move(respond)));
}

void rerun_run(const Api& api, const v1::RerunRequest& request, Respond respond) {
  api.leadership.ask({run_address(request.run()), make_body(request), request.request_id()}, std::move(respond));
}

template <class Request>
void add_run_call(const Api& api, void (*serve)(const Api&, const Request&, Respond)) {
  api.desk.add<Request>(Desk::For::admins, Desk::At::leader,
                        [&api, serve](const Request& request, const v1::Identity&, Respond respond) {
                          serve(api, request, std::move(respond));
                        });
}

}  // namespace

Address address_of(const v1::GetJobRequest& job) {
  return job_address(job.run(), std::max(job.run_attempt(), 1U), job.job());
}

void add_run_calls(const Api& api) {
  add_run_call(api, submit_run);
  add_run_call(api, get_run);
  add_run_call(api, watch_run);
  add_run_call(api, rerun_run);

  const auto to_run = [](const auto& request) { return run_address(request.run()); };
  api.relay<v1::ListRunsRequest>([](const auto&) { return catalog_address(); });
  // It answers after a second at the latest, with the run as it is then.
  api.relay<v1::WaitRunRequest>(to_run, 1s);
  api.relay<v1::CancelRunRequest>(to_run);
  api.relay<v1::GetJobRequest>(address_of);
}

}  // namespace troupe::actors

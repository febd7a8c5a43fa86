#pragma once

#include <map>
#include <string>

#include "actors/addresses.hpp"
#include "proto/admin.pb.h"
#include "proto/job.pb.h"
#include "proto/link.pb.h"
#include "tests/sim/client.hpp"

namespace troupe::sim {

// A cluster that all its nodes have joined, and what its users do with it. The cluster runs while they wait.
class Simulation : public Cluster {
 public:
  explicit Simulation(Setup setup = {});

  template <class M>
  entity::Reply call(const entity::Address& to, const M& request, Duration patience = {}) {
    return client.call({to, entity::make_body(request), client.new_id(), patience});
  }
  // Throws if it is refused.
  template <class Answer, class M>
  Answer ask(const entity::Address& to, const M& request, Duration patience = {}) {
    const entity::Reply reply = call(to, request, patience);
    require(reply.has_value(), "refused by " + to.text(), reply ? "" : reply.error().message);
    return dynamic_cast<const Answer&>(**reply);
  }
  // Does not wait.
  template <class M>
  void tell(const entity::Address& to, const M& request, entity::Respond done = nullptr) {
    client.send({to, entity::make_body(request), client.new_id()}, std::move(done));
  }

  std::string submit(const std::string& workflow, v1::Origin origin = {});
  void cancel(const std::string& run, bool force = false);
  entity::Reply rerun(const std::string& run, bool all = false);
  // With all its jobs.
  v1::GetRunResponse status(const std::string& run);
  // Throws if the run takes more than two hours.
  v1::GetRunResponse wait(const std::string& run);
  // Of the run's first job.
  v1::Job job(const std::string& run) { return status(run).jobs(0); }
  v1::LogPlace log(const std::string& run, uint32_t attempt = 0, uint32_t run_attempt = 1);
  // The job's own, or else the scheduler's.
  std::string waiting_reason(const v1::Job& job);

  // Has a node claim a new token. Does not wait.
  void join(const std::string& node, v1::Role role = v1::ROLE_WORKER);
  void drain(const std::string& node, bool drained = true);
  v1::RemovePeerResponse remove(const std::string& node,
                                v1::RemovePeerRequest::Mode mode = v1::RemovePeerRequest::FORGET);
  void pause(bool paused = true);
  // Has every node join that is no member, and waits until the scheduler has all workers.
  void gather();

  // As the leader has committed it.
  template <class State>
  State state(const entity::Address& address) {
    return entity::stored_state<State>(leader().store, address).value_or(State());
  }
  // How many steps have started, on all workers.
  size_t steps() const;

  Client client{*this};
};

// Each job's status word, by its name.
std::map<std::string, std::string> statuses(const v1::GetRunResponse& run);
const v1::Job& job_named(const v1::GetRunResponse& run, const std::string& name);

}  // namespace troupe::sim

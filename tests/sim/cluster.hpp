#pragma once

#include <map>
#include <string>
#include <vector>

#include "proto/admin.pb.h"
#include "proto/run.pb.h"
#include "storage/blob_store.hpp"
#include "storage/temporary_directory.hpp"
#include "tests/sim/fake_keeper.hpp"

namespace troupe::sim {

// How often, for each step of the simulation or each frame, something goes wrong.
struct Faults {
  double crash = 0;
  double failed_commit = 0;
  double lost_frame = 0;
  double repeated_frame = 0;
  double late_frame = 0;
};

// A coordinator and a worker with their real entities, a faulty wire between them, and a fake keeper.
class Cluster {
 public:
  // Changes a kind before it is used, so that a test can break a handler.
  using Tamper = std::function<void(entity::Kind&)>;

  Cluster(uint64_t seed, uint32_t slots, const Tamper& tamper = nullptr);

  // Does one thing, or lets time pass until something can be done or `limit` is reached.
  void step(entity::Duration limit = entity::Duration::max());
  void run_for(entity::Duration duration);

  // Asks until an answer comes, as a client does.
  entity::Reply call(const entity::Address& to, const entity::Body& request, const std::string& id = "");

  std::string submit(const std::string& workflow);
  void cancel(const std::string& run, bool force = false);
  entity::Reply rerun(const std::string& run, bool all = false);
  // With all its jobs.
  v1::GetRunResponse status(const std::string& run);
  // Throws if the run takes more than a day.
  v1::GetRunResponse wait(const std::string& run);
  std::string scheduler_reason(const v1::Job& job);

  void set_capacity(v1::Capacity capacity);
  void restart(Machine& machine);

  World world;
  Machine coordinator;
  Machine worker;
  FakeKeeper keeper;
  Faults faults;

 private:
  bool carry_frame(Machine& from, Machine& to, const entity::Address& end);
  bool work(Machine& machine);

  storage::TemporaryDirectory directory_{"troupe-sim-"};
  storage::BlobStore blobs_{directory_.path()};
  entity::Effects run_effects_;
  v1::Capacity capacity_;
  uint64_t requests_ = 0;
};

// Each job's status word, by its name.
std::map<std::string, std::string> statuses(const v1::GetRunResponse& run);
const v1::Job& job_named(const v1::GetRunResponse& run, const std::string& name);

}  // namespace troupe::sim

#pragma once

#include <string>
#include <vector>

#include "actors/run/evaluator.hpp"
#include "actors/run/job_table.hpp"
#include "proto/job.pb.h"

namespace troupe::actors {

// A run's work on its graph of jobs, for one turn: which specs may go, what they expand to, and what their ends mean.
//
// The work is cut into small tasks on a stack. A turn does a bounded number and stores the rest, so no turn grows
// with the run.
class Graph {
 public:
  Graph(v1::RunState& state, Turn& turn) : state_(state), turn_(turn), jobs_(state, turn), evaluator_(state, turn) {}

  void add_spec(uint32_t index, v1::JobSpec spec);
  void push(v1::Task::Kind kind, uint32_t spec = 0, uint32_t index = 0);
  // Does some tasks. False if more remain.
  bool work();

  void job_waiting(const v1::JobWaiting& waiting);
  void job_placed(const v1::JobPlaced& placed);
  void job_ended(const v1::JobEnded& ended);

  Evaluator& evaluator() { return evaluator_; }

 private:
  struct Ending {
    v1::Status status;
    std::string reason;
    bool timed_out = false;
    bool unplaced = false;
  };

  void perform(const v1::Task& task);

  // Going forward: graph.cpp.
  void start(uint32_t spec);
  void resolve(uint32_t spec);
  void expand(uint32_t spec);
  void launch(uint32_t spec);
  void release(uint32_t spec, uint32_t from);
  void conclude(uint32_t spec, v1::SpecProgress& progress, const Ending& ending);
  void end_leg(LegId id, v1::JobRow row, v1::SpecProgress& progress, const Ending& ending);
  void end_spec(uint32_t spec, v1::SpecProgress& progress, v1::Status result);
  void end_row(LegId id, v1::JobRow row, const Ending& ending);
  bool merge_outputs(LegId id, const v1::JobEnded& ended);

  // Stopping and starting over: graph_undo.cpp.
  void cancel(uint32_t spec);
  void stop_spec(uint32_t spec, v1::SpecProgress& progress, const Ending& ending);
  void stop_leg(LegId id);
  void abandon(LegId from);
  void reset(LegId id);
  void forget_outputs(LegId id);
  void cancel_job(const v1::JobRow& row, const std::string& reason);

  // The row of a job that this attempt launched and that has not ended.
  std::optional<v1::JobRow> live_row(const v1::JobKey& key) const;
  v1::SpecProgress progress_of(uint32_t spec) const { return turn_.get(kProgress, ordered(spec)); }
  void save(uint32_t spec, const v1::SpecProgress& progress) { turn_.put(kProgress, ordered(spec), progress); }

  v1::RunState& state_;
  Turn& turn_;
  JobTable jobs_;
  Evaluator evaluator_;
  std::vector<v1::Task> tasks_;  // The top of the stack; the rest is rows.
};

}  // namespace troupe::actors

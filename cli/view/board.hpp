#pragma once

#include <cstddef>
#include <deque>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "proto/admin.pb.h"

namespace troupe::cli {

// What is known of a run and its jobs. A job keeps the index that it first got. No update costs more in a larger run.
class Board {
 public:
  void set_run(const v1::Run& run) { run_ = run; }
  // Adds or replaces a job, and returns its index.
  size_t update(const v1::Job& job);
  void set_step(size_t index, std::string name) { lines_[index].step = std::move(name); }

  const v1::Run& run() const { return run_; }
  size_t size() const { return lines_.size(); }
  const v1::Job& job(size_t index) const { return lines_[index].job; }
  const std::string& step(size_t index) const { return lines_[index].step; }

  const std::set<size_t>& running() const { return running_; }
  const std::set<size_t>& queued() const { return queued_; }

  // The columns to give a job's name: those of the longest, within reason.
  size_t name_width() const { return name_width_; }

  // The jobs that have ended, in the order of the file.
  std::vector<const v1::Job*> ended() const;

 private:
  struct Line {
    v1::Job job;
    std::string step;
    size_t spec_index;  // That of the first job of its spec.
  };

  v1::Run run_;
  std::deque<Line> lines_;
  std::unordered_map<std::string, size_t> by_id_;
  std::unordered_map<std::string, size_t> by_spec_;
  std::set<size_t> running_;
  std::set<size_t> queued_;
  size_t name_width_ = 0;
};

}  // namespace troupe::cli

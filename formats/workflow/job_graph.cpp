#include "formats/workflow/job_graph.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_set>

#include "formats/spelling.hpp"
#include "formats/text.hpp"
#include "formats/workflow/template.hpp"

namespace troupe::formats {

JobGraph::JobGraph(const yaml::Node& jobs, Findings& errors)
    : jobs_(jobs), errors_(errors), needs_(jobs.entries().size()) {
  indexes_.reserve(needs_.size());
  for (const yaml::Entry& job : jobs.entries()) {
    indexes_.emplace(fold_case(text_of(job.key)), ids_.size());
    ids_.push_back(job.key.text());
  }
  for (size_t job = 0; job < needs_.size(); ++job) {
    if (const yaml::Node* written = jobs.entries()[job].value.find("needs")) read_needs(*written, needs_[job]);
  }
  check_for_cycles();
}

std::optional<uint32_t> JobGraph::find(std::string_view id, const yaml::Node& blamed) {
  if (const auto found = indexes_.find(fold_case(id)); found != indexes_.end()) return found->second;

  // A suggestion reads every id, so a large file with many mistakes gets only a few.
  constexpr size_t kMostComparedNames = 250'000;
  names_compared_ += ids_.size();
  const std::string advice = names_compared_ <= kMostComparedNames ? suggestion(id, ids_) : "";
  errors_.add(blamed.diagnostic("unknown job " + in_quotes(id) + advice));
  return std::nullopt;
}

void JobGraph::read_needs(const yaml::Node& written, std::vector<Need>& needs) {
  std::unordered_set<uint32_t> seen;
  for (const yaml::Node& need : one_or_more(written)) {
    const std::string id = text_of(need);
    if (id.empty() || is_expression(need)) continue;
    const auto job = find(id, need);
    if (job && seen.insert(*job).second) needs.push_back({*job, &need});
  }
}

// A depth-first search: a need that leads back into the current path closes a cycle.
void JobGraph::check_for_cycles() {
  constexpr size_t kUnvisited = std::numeric_limits<size_t>::max();
  constexpr size_t kFinished = kUnvisited - 1;
  std::vector<size_t> place_in_path(needs_.size(), kUnvisited);
  std::vector<Visit> path;
  const auto enter = [&](uint32_t job) {
    place_in_path[job] = path.size();
    path.push_back({job});
  };

  for (uint32_t start = 0; start < needs_.size(); ++start) {
    if (place_in_path[start] == kUnvisited) enter(start);
    while (!path.empty()) {
      Visit& current = path.back();
      if (current.needs_seen == needs_[current.job].size()) {
        place_in_path[current.job] = kFinished;
        path.pop_back();
        continue;
      }
      const Need& need = needs_[current.job][current.needs_seen++];
      const size_t place = place_in_path[need.job];
      if (place == kUnvisited) enter(need.job);
      if (place < kFinished) report_cycle(std::span(path).subspan(place), need);
    }
  }
}

void JobGraph::report_cycle(std::span<const Visit> cycle, const Need& closing) {
  constexpr size_t kMostShownJobs = 8;
  std::string chain = in_quotes(ids_[cycle.back().job]);
  for (const Visit& visit : cycle.first(std::min(cycle.size(), kMostShownJobs))) {
    chain += " needs " + in_quotes(ids_[visit.job]);
  }
  if (cycle.size() > kMostShownJobs) chain += " and so on";
  errors_.add(closing.written->diagnostic("'needs' makes a cycle: " + chain));
}

std::vector<bool> JobGraph::select(std::span<const std::string> ids) {
  std::vector<bool> selected(needs_.size(), ids.empty());
  std::vector<uint32_t> waiting;
  for (const std::string& id : ids) {
    if (const auto job = find(id, jobs_)) waiting.push_back(*job);
  }
  while (!waiting.empty()) {
    const uint32_t job = waiting.back();
    waiting.pop_back();
    if (selected[job]) continue;
    selected[job] = true;
    for (const Need& need : needs_[job]) waiting.push_back(need.job);
  }
  return selected;
}

void JobGraph::link(const std::vector<bool>& selected, v1::Workflow& workflow) const {
  std::vector<int> renumbered(selected.size());
  std::exclusive_scan(selected.begin(), selected.end(), renumbered.begin(), 0);
  for (size_t job = 0; job < selected.size(); ++job) {
    if (!selected[job]) continue;
    for (const Need& need : needs_[job]) {
      workflow.mutable_jobs(renumbered[job])->add_needs(renumbered[need.job]);
      workflow.mutable_jobs(renumbered[need.job])->add_dependants(renumbered[job]);
    }
  }
}

}  // namespace troupe::formats

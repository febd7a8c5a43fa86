#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/findings.hpp"
#include "formats/yaml/node.hpp"
#include "proto/workflow.pb.h"

namespace troupe::formats {

// The `needs` between the jobs of a file. All of it takes linear time and no recursion. The nodes and `errors` must
// outlive it.
class JobGraph {
 public:
  // Reports unknown jobs and cycles.
  JobGraph(const yaml::Node& jobs, Findings& errors);

  // For each job, whether `ids` names it or needs it; with no ids, all. Reports an unknown id.
  std::vector<bool> select(std::span<const std::string> ids);

  // Fills in `needs` and `dependants` of a workflow that has exactly the selected jobs, in order.
  void link(const std::vector<bool>& selected, v1::Workflow& workflow) const;

 private:
  struct Need {
    uint32_t job = 0;
    const yaml::Node* written = nullptr;
  };
  struct Visit {
    uint32_t job = 0;
    size_t needs_seen = 0;
  };

  std::optional<uint32_t> find(std::string_view id, const yaml::Node& blamed);
  void read_needs(const yaml::Node& written, std::vector<Need>& needs);
  void check_for_cycles();
  void report_cycle(std::span<const Visit> cycle, const Need& closing);

  const yaml::Node& jobs_;
  Findings& errors_;
  std::vector<std::string_view> ids_;
  std::unordered_map<std::string, uint32_t> indexes_;  // By folded id.
  std::vector<std::vector<Need>> needs_;
  size_t names_compared_ = 0;
};

}  // namespace troupe::formats

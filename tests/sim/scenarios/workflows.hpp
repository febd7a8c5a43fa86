// Short ways to write workflows. See FakeKeeper for what a script may say.
#pragma once

#include <fmt/format.h>

#include <map>
#include <numeric>
#include <string>
#include <vector>

namespace troupe::sim {

using Words = std::map<std::string, std::string>;

inline std::string job(std::string_view id, std::string_view script, std::string_view more = "") {
  return fmt::format("  {}: {{runs-on: linux, steps: [run: \"{}\"], {}}}\n", id, script, more);
}

inline std::string workflow(const std::string& jobs, std::string_view header = "") {
  return fmt::format("on: push\n{}\njobs:\n{}", header, jobs);
}

inline std::string one_job(std::string_view script, std::string_view more = "") {
  return workflow(job("a", script, more));
}

inline std::string numbers(int count) {
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), 1);
  return fmt::format("[{}]", fmt::join(all, ","));
}

}  // namespace troupe::sim

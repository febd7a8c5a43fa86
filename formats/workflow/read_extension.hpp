#pragma once

#include <cstddef>
#include <expected>
#include <map>
#include <string>

#include "formats/workflow/reading.hpp"

namespace troupe::formats {

inline constexpr uint32_t kMaxRetries = 10;
inline constexpr size_t kMaxExclusions = 32;          // Of a job.
inline constexpr size_t kMaxExclusionRegexes = 1000;  // Different ones in a file.

// Reads the `x-troupe` of each job of a file.
class ExtensionReader {
 public:
  void read(const yaml::Node& job_node, v1::JobSpec& job, Report& report);

 private:
  using Pattern = std::expected<std::string, std::string>;

  void read_exclusions(const yaml::Node& exclude, v1::JobSpec& job, Report& report);
  Pattern pattern_of(const std::string& exclusion);

  std::map<std::string, Pattern> regexes_;  // Each is compiled once, however many jobs have it.
};

}  // namespace troupe::formats

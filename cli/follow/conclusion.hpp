#pragma once

#include <string>
#include <vector>

#include "cli/client.hpp"
#include "cli/console.hpp"

namespace troupe::cli {

struct ConclusionOptions {
  bool json = false;
  std::string logs_command;  // Lacks only the job; empty if the logs are not kept.
};

// Prints the summary of a run that has ended on standard error, with the last lines of its first few failures, and
// returns the exit code that the run deserves.
Exit conclude(Client& client, Console& console, const v1::Run& run, const std::vector<const v1::Job*>& jobs,
              const ConclusionOptions& options);

}  // namespace troupe::cli

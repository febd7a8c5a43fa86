// From a workflow file and the current directory to a run, the same on a cluster and on an embedded node.
#pragma once

#include <optional>
#include <string>

#include "cli/client.hpp"
#include "cli/commands/commands.hpp"
#include "cli/snapshot/listing.hpp"

namespace troupe::cli {

struct Submission {
  v1::SubmitRequest request;
  std::optional<Listing> snapshot;  // If a job checks out.
};

// Does all that needs no node, and prints what is wrong with the file. As for list_snapshot, no other thread may take
// signals.
Result<Submission> prepare_submission(const WorkflowOptions& options);

// Uploads the snapshot and starts the run, whose id it returns.
Result<std::string> send_submission(Client& client, Submission submission);

}  // namespace troupe::cli

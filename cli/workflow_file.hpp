#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/failure.hpp"
#include "formats/diagnostic.hpp"
#include "proto/workflow.pb.h"

namespace troupe::cli {

// A file that has been read and checked. One that cannot be read has an error on line 0.
struct WorkflowFile {
  std::string path;
  std::string text;
  v1::WorkflowHeader header;
  std::vector<formats::Diagnostic> errors;
  std::vector<formats::Diagnostic> unsupported;
};

WorkflowFile load_workflow(const std::string& path, std::span<const std::string> only_jobs = {});

// kUsage with errors, else kFailed with something unsupported.
Exit verdict_on(const WorkflowFile& file);

// A line for each error and then, set apart, for each thing that is unsupported.
std::string render_findings(const WorkflowFile& file);

}  // namespace troupe::cli

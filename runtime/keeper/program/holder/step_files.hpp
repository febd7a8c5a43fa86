#pragma once

#include <string>
#include <vector>

#include "proto/keeper.pb.h"
#include "runtime/keeper/descriptor.hpp"

namespace troupe::keeper {

// The small files that go into a step and come back from it. The job may have put anything in their place, or in
// that of `directory`, so no link is followed and nothing blocks.

Fallible<> write_step_files(const std::string& directory,
                            const google::protobuf::RepeatedPtrField<v1::SandboxFile>& files);

// Adds those that are not empty to the result, and an error for one that is too large or no longer a file.
void collect_step_files(const std::string& directory, const std::vector<std::string>& names, v1::ProcessResult& result);

}  // namespace troupe::keeper

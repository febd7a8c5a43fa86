// The machine and the process that a node runs in.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "proto/operations.pb.h"

namespace troupe::cli {

extern const std::string_view kVersion;

std::string host_name();
v1::HostFacts host_facts(const std::filesystem::path& data_directory);

// One slot for each processor.
uint32_t default_slots();
unsigned actor_threads();

// Before a node starts any thread.
void prepare_process();
// Gives back the memory that an idle node does not need, most of it pages of code.
void shed_memory();

}  // namespace troupe::cli

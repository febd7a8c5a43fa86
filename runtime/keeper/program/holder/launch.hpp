#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "proto/keeper.pb.h"
#include "runtime/keeper/descriptor.hpp"

namespace troupe::keeper {

struct Launch {
  const v1::ProcessStart& start;
  const std::string& home;    // Where it runs if `start` names no directory.
  std::optional<uid_t> user;  // Set for an isolated job.
  Descriptor output;
  Descriptor input;  // If there is none, the caller's standard input is passed on.
};

// Starts the process in a session of its own, and returns once it runs its program. The caller has one thread.
Fallible<pid_t> launch(const Launch& plan);

// As a shell reports it.
int exit_code_of(int wait_status);

}  // namespace troupe::keeper

#pragma once

#include <sys/types.h>

#include <cstdint>

#include "runtime/keeper/descriptor.hpp"

namespace troupe::keeper {

// Under root, each sandbox has a user and group id from this range. It is the top of what a ustar archive can hold,
// which useradd's subordinate ids reach only with the 29th user.
inline constexpr uid_t kFirstJobUser = 2'000'000;
inline constexpr std::uint32_t kJobUserCount = (1 << 21) - kFirstJobUser;

// The name of an isolated job's user and group.
inline constexpr std::string_view kJobUserName = "runner";

// For an ordinary user: moves this process, which has one thread, into a user namespace with the same ids.
// It and the programs it runs may then make namespaces and mounts.
Fallible<> enter_user_namespace();

// Takes the ids of `user` if this process is root, and drops every capability. Safe after vfork.
bool become_job_user(uid_t user);

}  // namespace troupe::keeper

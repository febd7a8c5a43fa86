#pragma once

#include <sys/types.h>

#include <cstdint>

#include "runtime/keeper/descriptor.hpp"

namespace troupe::keeper {

// Under root, each sandbox has a user and group id from this range, which neither useradd nor systemd hands out.
inline constexpr uid_t kFirstJobUser = 0x70000000;
inline constexpr std::uint32_t kJobUserCount = 1 << 24;

// The name of an isolated job's user and group.
inline constexpr std::string_view kJobUserName = "runner";

// For an ordinary user: moves this process, which has one thread, into a user namespace with the same ids.
// It and the programs it runs may then make namespaces and mounts.
Fallible<> enter_user_namespace();

// Takes the ids of `user` if this process is root, and drops every capability. Safe after vfork.
bool become_job_user(uid_t user);

}  // namespace troupe::keeper

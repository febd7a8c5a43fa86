#include "runtime/keeper/program/privilege.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>

#include "runtime/keeper/program/files.hpp"

namespace troupe::keeper {
namespace {

using CapabilitySets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

bool call_with_capabilities(long system_call, CapabilitySets& sets) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  return syscall(system_call, &header, sets.data()) == 0;
}

bool keep_across_exec(int capability) {
  CapabilitySets sets{};
  if (!call_with_capabilities(SYS_capget, sets)) return false;
  sets[CAP_TO_INDEX(capability)].inheritable |= CAP_TO_MASK(capability);
  return call_with_capabilities(SYS_capset, sets) && prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) == 0;
}

bool write_setting(const char* path, std::string_view value) {
  const Descriptor file(open(path, O_WRONLY | O_CLOEXEC));
  return file && write_all(file, value);
}

std::string identity_map(unsigned id) { return std::to_string(id) + " " + std::to_string(id) + " 1"; }

}  // namespace

Fallible<> enter_user_namespace() {
  const std::string users = identity_map(geteuid());
  const std::string groups = identity_map(getegid());
  if (unshare(CLONE_NEWUSER) != 0) return cannot("make a user namespace");
  if (!write_setting("/proc/self/setgroups", "deny") || !write_setting("/proc/self/uid_map", users) ||
      !write_setting("/proc/self/gid_map", groups)) {
    return cannot("map ids in a user namespace");
  }
  if (!keep_across_exec(CAP_SYS_ADMIN)) return cannot("keep capabilities in a user namespace");
  return {};
}

bool become_job_user(uid_t user) {
  if (geteuid() == 0 && (setresgid(user, user, user) != 0 || setresuid(user, user, user) != 0)) return false;
  CapabilitySets none{};
  return call_with_capabilities(SYS_capset, none);
}

}  // namespace troupe::keeper

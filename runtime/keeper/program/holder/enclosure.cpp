#include "runtime/keeper/program/holder/enclosure.hpp"

#include <fcntl.h>
#include <grp.h>
#include <linux/keyctl.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "runtime/keeper/program/files.hpp"
#include "runtime/keeper/program/privilege.hpp"

namespace troupe::keeper {
namespace {

struct JobMount {
  const char* source;  // In the sandbox's directory.
  const char* target;
};

constexpr std::array<JobMount, 3> kJobMounts{{{"home", "/home"}, {"tmp", "/tmp"}, {"var-tmp", "/var/tmp"}}};
constexpr unsigned long kInert = MS_NOSUID | MS_NODEV | MS_NOEXEC;

std::string passwd_line(uid_t user, gid_t group) {
  const std::string name(kJobUserName);
  return name + ":x:" + std::to_string(user) + ":" + std::to_string(group) + "::/home/" + name + ":/bin/bash\n";
}

std::string group_line(gid_t group) { return std::string(kJobUserName) + ":x:" + std::to_string(group) + ":\n"; }

Fallible<> hide_directory(const std::string& path) {
  if (mount("hidden", path.c_str(), "tmpfs", MS_RDONLY | kInert, "mode=000") == 0) return {};
  if (errno == ENOENT || errno == EACCES) return {};  // It is out of reach already.
  return cannot("hide", path);
}

bool share_filesystem(const char* first, const char* second) {
  struct stat one{};
  struct stat other{};
  return stat(first, &one) == 0 && stat(second, &other) == 0 && one.st_dev == other.st_dev;
}

// Covers the file with a copy in the job's /dev/shm that begins with `first_line`, unless it is covered already.
Fallible<> cover_account_file(const char* original, const std::string& first_line) {
  if (share_filesystem(original, "/dev/shm")) return {};
  std::string name = "/dev/shm/.accounts-XXXXXX";
  const Descriptor copy(mkostemp(name.data(), O_CLOEXEC));
  // The job could swap the name for a link, but not the descriptor.
  const std::string source = "/proc/self/fd/" + std::to_string(copy.get());
  if (!copy || !write_all(copy, first_line + read_file(original).value_or("")) || fchmod(copy.get(), 0644) != 0 ||
      mount(source.c_str(), original, nullptr, MS_BIND, nullptr) != 0 ||
      mount(nullptr, original, nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | kInert, nullptr) != 0) {
    return cannot("add the job's user to", original);
  }
  return {};
}

// The POSIX message queues of the caller's IPC namespace, on a mount that no job can reach.
Descriptor open_message_queues() {
  const Descriptor context(fsopen("mqueue", FSOPEN_CLOEXEC));
  if (!context || fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) return {};
  return Descriptor(fsmount(context.get(), FSMOUNT_CLOEXEC, 0));
}

bool is_ipc_empty(const Descriptor& message_queues) {
  shm_info memory{};
  msginfo messages{};
  seminfo semaphores{};
  const Descriptor queues = open_directory(message_queues.get(), ".");
  return queues && list_directory(queues).empty() && shmctl(0, SHM_INFO, reinterpret_cast<shmid_ds*>(&memory)) >= 0 &&
         memory.used_ids == 0 && msgctl(0, MSG_INFO, reinterpret_cast<msqid_ds*>(&messages)) >= 0 &&
         messages.msgpool == 0 && semctl(0, 0, SEM_INFO, &semaphores) >= 0 && semaphores.semusz == 0;
}

// A user namespace, as in a rootless container, may have no such ids.
bool has_job_users() {
  setfsuid(kFirstJobUser);
  return std::cmp_equal(setfsuid(0), kFirstJobUser);
}

}  // namespace

Fallible<Enclosure> Enclosure::prepare(const v1::KeeperSettings& settings) {
  if (unshare(CLONE_NEWNS | CLONE_NEWIPC) != 0) return cannot("make mount and IPC namespaces");
  if (mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) return cannot("detach from the host's mounts");
  // Under root this /proc serves one job after another. Each sees only its own processes, whatever it has kept open.
  const char* proc_options = geteuid() == 0 ? "hidepid=invisible" : nullptr;
  if (mount("proc", "/proc", "proc", kInert, proc_options) != 0) return cannot("mount /proc");
  if (geteuid() == 0 && setgroups(0, nullptr) != 0) return cannot("drop groups");
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return cannot("forbid new privileges");

  Enclosure enclosure;
  enclosure.base_namespace_ = Descriptor(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC));
  enclosure.message_queues_ = open_message_queues();
  enclosure.sandboxes_ = open_directory(AT_FDCWD, "sandboxes");
  if (!enclosure.base_namespace_ || !enclosure.sandboxes_) return cannot("open the sandboxes");

  for (const std::string& path : settings.hidden()) {
    if (auto hidden = hide_directory(path); !hidden) return std::unexpected(hidden.error());
  }
  for (const JobMount& job_mount : kJobMounts) {
    if (access(job_mount.target, F_OK) != 0) return cannot("find", job_mount.target);
  }
  if (geteuid() == 0 && !has_job_users()) return std::unexpected("the user ids meant for jobs are not mapped");
  return enclosure;
}

Fallible<> Enclosure::enter(const std::string& sandbox, uid_t user) {
  // Only the working directory carries over into the new namespace, so the mounts' sources are relative to it.
  if (fchdir(sandboxes_.get()) != 0 || chdir(sandbox.c_str()) != 0) return cannot("enter sandbox", sandbox);
  if (unshare(CLONE_NEWNS) != 0) return cannot("make a mount namespace");
  for (const auto& [source, target] : kJobMounts) {
    if (mount(source, target, nullptr, MS_BIND, nullptr) != 0) return cannot("mount", target);
  }
  if (mount("shm", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777") != 0) return cannot("mount /dev/shm");
  if (chdir("/") != 0) return cannot("enter /");
  // Gives up the node's keys. It fails where there are no keyrings to protect.
  syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr);

  user_ = user;
  if (geteuid() == 0) {
    setfsgid(user);
    setfsuid(user);
  }
  // The kernel ends the whole namespace with this process, even if a job has found a way to block it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  return {};
}

Fallible<> Enclosure::name_user() const {
  const gid_t group = geteuid() == 0 ? user_ : getegid();
  if (auto covered = cover_account_file("/etc/passwd", passwd_line(user_, group)); !covered) return covered;
  return cover_account_file("/etc/group", group_line(group));
}

Fallible<> Enclosure::leave() {
  setfsuid(geteuid());
  setfsgid(getegid());
  if (setns(base_namespace_.get(), CLONE_NEWNS) != 0) return cannot("leave the job's mounts");
  // Few jobs leave anything there, and a new namespace is dear.
  if (!is_ipc_empty(message_queues_)) {
    if (unshare(CLONE_NEWIPC) != 0) return cannot("make an IPC namespace");
    message_queues_ = open_message_queues();
  }
  return {};
}

}  // namespace troupe::keeper

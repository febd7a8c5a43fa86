#include "runtime/keeper/program/holder/enclosure.hpp"

#include <fcntl.h>
#include <grp.h>
#include <linux/keyctl.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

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

// Covers /etc/NAME with a read-only copy that begins with `first_line`, and gives the way to write to it.
Fallible<Descriptor> cover_account_file(const std::string& name, const std::string& first_line) {
  const std::string original = "/etc/" + name;
  const std::string copy = "/dev/shm/" + name;
  Descriptor file(open(copy.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!file || !write_all(file, first_line + read_file(original).value_or("")) ||
      mount(copy.c_str(), original.c_str(), nullptr, MS_BIND, nullptr) != 0 ||
      mount(nullptr, original.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | kInert, nullptr) != 0) {
    return cannot("add the job's user to", original);
  }
  return file;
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
  enclosure.sandboxes_ = open_directory(AT_FDCWD, "sandboxes");
  if (!enclosure.base_namespace_ || !enclosure.sandboxes_) return cannot("open the sandboxes");

  for (const std::string& path : settings.hidden()) {
    if (auto hidden = hide_directory(path); !hidden) return std::unexpected(hidden.error());
  }
  for (const JobMount& job_mount : kJobMounts) {
    if (access(job_mount.target, F_OK) != 0) return cannot("find", job_mount.target);
  }
  if (auto covered = enclosure.cover_accounts(); !covered) return std::unexpected(covered.error());
  return enclosure;
}

// The copies are kept on a mount that every job's own /dev/shm covers.
Fallible<> Enclosure::cover_accounts() {
  if (mount("accounts", "/dev/shm", "tmpfs", kInert, "mode=700") != 0) return cannot("mount /dev/shm");
  const bool root = geteuid() == 0;
  if (root && chown("/dev/shm", kFirstJobUser, kFirstJobUser) != 0) return cannot("use the user ids meant for jobs");

  const uid_t user = root ? kFirstJobUser : geteuid();
  const gid_t group = root ? kFirstJobUser : getegid();
  auto passwd = cover_account_file("passwd", passwd_line(user, group));
  if (!passwd) return std::unexpected(passwd.error());
  auto groups = cover_account_file("group", group_line(group));
  if (!groups) return std::unexpected(groups.error());
  passwd_ = std::move(*passwd);
  group_ = std::move(*groups);
  return {};
}

// All job ids have ten digits, so the first lines are replaced in place.
Fallible<> Enclosure::name_user(uid_t user, gid_t group) {
  const auto replace = [](const Descriptor& file, const std::string& line) {
    return pwrite(file.get(), line.data(), line.size(), 0) == std::ssize(line);
  };
  if (!replace(passwd_, passwd_line(user, group)) || !replace(group_, group_line(group))) {
    return cannot("name the job's user");
  }
  return {};
}

Fallible<> Enclosure::enter(const std::string& sandbox, uid_t user) {
  // Only the working directory carries over into the new namespace, so the mounts' sources are relative to it.
  if (fchdir(sandboxes_.get()) != 0 || chdir(sandbox.c_str()) != 0) return cannot("enter sandbox", sandbox);
  if (unshare(CLONE_NEWNS | CLONE_NEWIPC) != 0) return cannot("make mount and IPC namespaces");
  for (const auto& [source, target] : kJobMounts) {
    if (mount(source, target, nullptr, MS_BIND, nullptr) != 0) return cannot("mount", target);
  }
  if (mount("shm", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777") != 0) return cannot("mount /dev/shm");
  if (chdir("/") != 0) return cannot("enter /");
  // Gives up the node's keys. It fails where there are no keyrings to protect.
  syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr);

  if (geteuid() == 0) {
    if (auto named = name_user(user, user); !named) return named;
    setfsgid(user);
    setfsuid(user);
  }
  // The kernel ends the whole namespace with this process, even if a job has found a way to block it.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  return {};
}

Fallible<> Enclosure::leave() {
  setfsuid(geteuid());
  setfsgid(getegid());
  if (setns(base_namespace_.get(), CLONE_NEWNS) != 0) return cannot("leave the job's mounts");
  return {};
}

}  // namespace troupe::keeper

#include "runtime/keeper/program/server/grounds.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <ranges>

#include "runtime/keeper/program/files.hpp"

namespace troupe::keeper {
namespace {

constexpr const char* kHomePath = "home/runner";
constexpr const char* kWorkPath = "home/runner/work";
constexpr const char* kTempPath = "home/runner/work/_temp";

constexpr std::size_t kMaxSparePlots = 32;
// These bound the work that is done on the event loop.
constexpr std::size_t kMaxExtras = 8;
constexpr std::size_t kMaxScrubbedNames = 32;
constexpr off_t kMaxUnlinkedBytes = 64 << 10;

std::string working_directory() {
  std::array<char, PATH_MAX> path{};
  return getcwd(path.data(), path.size()) == nullptr ? "" : path.data();
}

long inode_flags(const Descriptor& directory) {
  long flags = 0;
  return ioctl(directory.get(), FS_IOC_GETFLAGS, &flags) == 0 ? flags : 0;
}

// Whether nothing but its entries and times tells the directory from one just made.
bool is_pristine(const Descriptor& directory, uid_t owner, long usual_flags) {
  struct stat status{};
  return fstat(directory.get(), &status) == 0 && status.st_uid == owner && (status.st_mode & ALLPERMS) == S_IRWXU &&
         flistxattr(directory.get(), nullptr, 0) <= 0 && inode_flags(directory) == usual_flags;
}

// Emptying a file costs far less than deleting it and making another. A write lease is granted only while nobody else
// has the file open, so no reader of one job's log can see the next job's.
bool empty_log(const std::string& path) {
  const Descriptor log(open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (!log || fstat(log.get(), &status) != 0) return false;
  if (status.st_nlink > 1) return unlink(path.c_str()) == 0;
  if (status.st_size > kMaxUnlinkedBytes) return false;
  return fcntl(log.get(), F_SETLEASE, F_WRLCK) == 0 ? ftruncate(log.get(), 0) == 0 : unlink(path.c_str()) == 0;
}

// The directories under `home` that `start` makes private, and their parents, as paths in the sandbox's directory.
std::set<std::string> private_directories(const v1::ProcessStart& start, const std::string& home) {
  std::set<std::string> paths;
  if (!start.private_directories()) return paths;
  for (const std::string_view directory : start.make_directories()) {
    if (!directory.starts_with(home + "/")) continue;
    std::string path = kHomePath;
    for (const auto piece : std::views::split(directory.substr(home.size() + 1), '/')) {
      const std::string_view segment(piece.begin(), piece.end());
      if (segment.empty() || segment == "." || segment == ".." || segment.contains('\0')) break;
      path.append("/").append(segment);
      if (path != kWorkPath && path != kTempPath && paths.size() < kMaxExtras) paths.insert(path);
    }
  }
  return paths;
}

}  // namespace

std::string sandbox_directory(const std::string& name) { return "sandboxes/" + name; }

Grounds::Grounds(bool isolated, bool reuses, std::string token)
    : isolated_(isolated), reuses_(reuses), token_(std::move(token)), absolute_(working_directory()) {
  mkdir("sandboxes", S_IRWXU);
  mkdir("trash", S_IRWXU);
  for (const std::string& name : list_directory(open_directory(AT_FDCWD, "trash"))) {
    deleter_.post([path = "trash/" + name] { remove_tree(AT_FDCWD, path); });
  }
}

v1::SandboxPlace Grounds::place(const std::string& name) const {
  const std::string top = isolated_ ? "/" : absolute_ + "/" + sandbox_directory(name) + "/";
  v1::SandboxPlace place;
  place.set_home(top + kHomePath);
  place.set_work(top + kWorkPath);
  place.set_temp(top + kTempPath);
  place.set_files(isolated_ ? "/dev/shm/.troupe" : top + "files");
  return place;
}

// Parents come before their children.
std::set<std::string> Grounds::job_directories(const Plot& plot) const {
  std::set<std::string> paths = plot.extras;
  paths.insert({kHomePath, kWorkPath, kTempPath});
  if (isolated_) {
    paths.insert({"tmp", "var-tmp"});
  } else {
    paths.insert("files");
  }
  return paths;
}

bool Grounds::exists(const std::string& name) const { return access(sandbox_directory(name).c_str(), F_OK) == 0; }

Fallible<> Grounds::build(const std::string& top) const {
  if (mkdir(top.c_str(), S_IRWXU) != 0 || mkdir((top + "/home").c_str(), 0755) != 0) return cannot("make", top);
  const std::string prefix = top + "/";
  for (const std::string& path : job_directories({})) {
    if (mkdir((prefix + path).c_str(), S_IRWXU) != 0) return cannot("make", prefix + path);
  }
  return {};
}

Fallible<Plot> Grounds::make(const std::string& name, uid_t owner) {
  const std::string top = sandbox_directory(name);
  Plot plot;
  Fallible<> made;
  if (!spares_.empty() && rename(spares_.back().path.c_str(), top.c_str()) == 0) {
    plot = std::move(spares_.back().plot);
    spares_.pop_back();
  } else {
    made = build(top);
  }
  plot.owner = owner;
  if (owner != geteuid()) {
    const std::string prefix = top + "/";
    for (const std::string& path : job_directories(plot)) {
      if (made && lchown((prefix + path).c_str(), owner, owner) != 0) made = cannot("give the job", prefix + path);
    }
  }
  if (made) return plot;
  throw_away(AT_FDCWD, top);
  return std::unexpected(made.error());
}

void Grounds::furnish(const std::string& name, Plot& plot, const v1::ProcessStart& start) {
  std::set<std::string> wanted = private_directories(start, place(name).home());
  for (const std::string& extra : plot.extras) {
    if (!wanted.contains(extra)) throw_away(AT_FDCWD, sandbox_directory(name) + "/" + extra);
  }
  plot.extras = std::move(wanted);
}

void Grounds::remove(const std::string& name, std::optional<Plot> plot) {
  const std::string top = sandbox_directory(name);
  if (plot && reuses_ && spares_.size() < kMaxSparePlots && scrub(top, *plot)) {
    // In the trash, a spare is deleted by the next keeper if this one has not used it.
    std::string path = trash_path();
    if (rename(top.c_str(), path.c_str()) == 0) {
      if (empty_log(path + "/log")) return spares_.push_back({std::move(path), std::move(*plot)});
      return deleter_.post([path] { remove_tree(AT_FDCWD, path); });
    }
  }
  // The ledger holds secrets, so it does not wait its turn.
  unlink((top + "/ledger").c_str());
  if (!throw_away(AT_FDCWD, top) && errno != ENOENT) deleter_.post([top] { remove_tree(AT_FDCWD, top); });
}

std::string Grounds::trash_path() { return "trash/" + token_ + "-" + std::to_string(trash_count_++); }

bool Grounds::throw_away(int parent, const std::string& path) {
  std::string trash = trash_path();
  if (renameat(parent, path.c_str(), AT_FDCWD, trash.c_str()) != 0) return false;
  deleter_.post([trash = std::move(trash)] { remove_tree(AT_FDCWD, trash); });
  return true;
}

// Each directory is found to be one before any path leads through it.
bool Grounds::scrub(const std::string& top, const Plot& plot) {
  const Descriptor opened = open_directory(AT_FDCWD, top);
  const long usual_flags = inode_flags(opened);
  const std::set<std::string> paths = job_directories(plot);
  for (const std::string& path : paths) {
    const Descriptor directory = open_directory(opened.get(), path);
    if (!directory || !is_pristine(directory, plot.owner, usual_flags) || !clear(directory, path + "/", paths)) {
      return false;
    }
  }
  std::set<std::string> kept = paths;
  kept.insert({"home", "ledger", "log"});
  // A job that is not isolated can write next to its home.
  if (!isolated_ && !clear(open_directory(opened.get(), "home"), "home/", kept)) return false;
  const Descriptor ledger(openat(opened.get(), "ledger", O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC));
  return (ledger || errno == ENOENT) && clear(opened, "", kept);
}

bool Grounds::clear(const Descriptor& directory, const std::string& path, const std::set<std::string>& kept) {
  const std::vector<std::string> names = list_directory(directory, kMaxScrubbedNames);
  if (names.size() > kMaxScrubbedNames) return false;
  return std::ranges::all_of(names, [&](const std::string& name) {
    if (kept.contains(path + name)) return true;
    struct stat status{};
    if (fstatat(directory.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return false;
    const bool quick = !S_ISDIR(status.st_mode) && (status.st_size <= kMaxUnlinkedBytes || status.st_nlink > 1);
    return quick ? unlinkat(directory.get(), name.c_str(), 0) == 0 : throw_away(directory.get(), name);
  });
}

}  // namespace troupe::keeper

#include "cli/snapshot/listing.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>

#include "cli/snapshot/git.hpp"

namespace troupe::cli {
namespace {

namespace fs = std::filesystem;

// A tar header, the padding after a file and room for a long name.
constexpr uint64_t kEntryOverheadBytes = 2048;

bool is_data_directory(const fs::path& directory) {
  std::error_code ignored;
  return fs::exists(directory / "troupe.lock", ignored);
}

std::string parent_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

std::unexpected<Failure> cannot_list(const fs::path& path, std::string_view reason) {
  return fail(Exit::kFailed, fmt::format("cannot put {} into the snapshot: {}", path.native(), reason));
}

}  // namespace

Result<> Listing::add_root() {
  if (is_data_directory(root_)) return cannot_list(root_, "it is a node's data directory; submit from elsewhere");
  return is_work_tree(root_) ? add_work_tree("") : add_plain_directory("");
}

Result<> Listing::add_git_directory(const fs::path& directory) {
  std::error_code error;
  for (fs::recursive_directory_iterator file(directory, error), end; !error && file != end; file.increment(error)) {
    Descriptor held(open(file->path().c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    if (!held || fstat(held.get(), &status) != 0) return cannot_list(file->path(), std::strerror(errno));
    const fs::path path = ".git" / file->path().lexically_relative(directory);
    if (const Result<> added = add({path, std::move(held)}, status.st_size); !added) return added;
  }
  if (error) return cannot_list(directory, error.message());
  return {};
}

Result<> Listing::add_work_tree(const std::string& prefix) {
  const auto names =
      git(root_ / prefix, {"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"});
  if (!names) return fail(Exit::kFailed, names.error());

  for (std::string_view rest = *names; !rest.empty();) {
    std::string_view name = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(name.size() + 1);
    // An untracked repository is listed with a slash. A submodule is not, and stays empty for git to fill.
    const bool is_repository = name.ends_with('/');
    if (is_repository) name.remove_suffix(1);
    if (const Result<> added = add_path(prefix + std::string(name), is_repository); !added) return added;
  }
  return {};
}

Result<> Listing::add_plain_directory(const std::string& prefix) {
  std::error_code error;
  for (fs::directory_iterator file(root_ / prefix, error), end; !error && file != end; file.increment(error)) {
    if (const Result<> added = add_path(prefix + file->path().filename().native(), true); !added) return added;
  }
  if (error) return cannot_list(root_ / prefix, error.message());
  return {};
}

Result<> Listing::add_path(const std::string& path, bool with_content) {
  if (!admit_directory(parent_of(path))) return {};
  struct stat status{};
  if (lstat((root_ / path).c_str(), &status) != 0) {
    // A tracked file may have been deleted.
    return errno == ENOENT ? Result<>() : cannot_list(root_ / path, std::strerror(errno));
  }
  if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) return add({path}, status.st_size);

  if (!admit_directory(path) || !with_content) return {};
  return is_work_tree(root_ / path) ? add_work_tree(path + '/') : add_plain_directory(path + '/');
}

// Lists the directory the first time that it is admitted. A tracked directory may have been replaced by a link, and
// what that points to stays out.
bool Listing::admit_directory(const std::string& path) {
  if (path.empty()) return true;
  if (const auto known = admitted_.find(path); known != admitted_.end()) return known->second;

  std::error_code ignored;
  const bool admitted = admit_directory(parent_of(path)) &&
                        fs::is_directory(fs::symlink_status(root_ / path, ignored)) && !is_data_directory(root_ / path);
  if (admitted) {
    entries_.push_back({path});
    bytes_ += kEntryOverheadBytes;
  }
  return admitted_[path] = admitted;
}

Result<> Listing::add(Entry entry, uint64_t size) {
  bytes_ += size + kEntryOverheadBytes;
  if (bytes_ > max_bytes_) {
    return fail(Exit::kFailed, fmt::format("the snapshot of {} passes the limit of {} MiB at {}; have git ignore what "
                                           "jobs do not need",
                                           root_.native(), max_bytes_ >> 20, entry.path));
  }
  entries_.push_back(std::move(entry));
  return {};
}

}  // namespace troupe::cli

#include "storage/temporary_directory.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/data_directory.hpp"

namespace troupe::storage {
namespace {

namespace fs = std::filesystem;

void remove_if_abandoned(const fs::path& directory) try {
  struct stat facts{};
  if (::lstat(directory.c_str(), &facts) != 0 || !S_ISDIR(facts.st_mode) || facts.st_uid != ::geteuid()) return;
  // The lock file is empty until its owner holds the lock.
  File lock(directory / kLockFile, O_RDONLY);
  if (lock.size() > 0 && lock.try_lock()) fs::remove_all(directory);
} catch (const fs::filesystem_error&) {
  return;  // It is not one of ours, or another process is removing it.
}

File make_locked_directory(std::string_view prefix) {
  const fs::path parent = fs::canonical(fs::temp_directory_path());
  for (const fs::directory_entry& entry :
       fs::directory_iterator(parent, fs::directory_options::skip_permission_denied)) {
    if (entry.path().filename().string().starts_with(prefix)) remove_if_abandoned(entry.path());
  }

  std::string name = (parent / prefix).string() + "XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw fs::filesystem_error("cannot make a directory", parent, std::error_code(errno, std::generic_category()));
  }
  File lock(fs::path(name) / kLockFile, O_RDWR | O_CREAT);
  if (lock.try_lock()) lock.append("temporary\n");
  return lock;
}

}  // namespace

TemporaryDirectory::TemporaryDirectory(std::string_view prefix) : lock_(make_locked_directory(prefix)) {}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path(), ignored);
}

}  // namespace troupe::storage

#include "runtime/keeper/program/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>

namespace troupe::keeper {
namespace {

// Empties one directory with few descriptors and no long paths, by moving what lies too deep up to the top.
class TreeRemoval {
 public:
  bool remove(int parent, const std::string& name, int depth) {
    if (unlinkat(parent, name.c_str(), 0) == 0 || errno == ENOENT) return true;
    if (errno != EISDIR) return false;
    if (unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0) return true;
    if (errno != ENOTEMPTY && errno != EEXIST) return false;

    const Descriptor directory = open_for_removal(parent, name);
    if (!directory) return false;
    if (depth == kMaxDepth) return hoist(parent, name);
    if (depth == 0) top_ = directory.get();
    empty(directory, depth);
    return unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0;
  }

 private:
  static constexpr int kMaxDepth = 32;
  static constexpr std::size_t kBatchNames = 1024;

  static Descriptor open_for_removal(int parent, const std::string& name) {
    Descriptor directory = open_directory(parent, name);
    if (!directory && errno == EACCES && fchmodat(parent, name.c_str(), S_IRWXU, AT_SYMLINK_NOFOLLOW) == 0) {
      directory = open_directory(parent, name);
    }
    if (directory) fchmod(directory.get(), S_IRWXU);
    return directory;
  }

  void empty(const Descriptor& directory, int depth) {
    for (auto names = list_directory(directory, kBatchNames); !names.empty();
         names = list_directory(directory, kBatchNames)) {
      for (const std::string& name : names) remove(directory.get(), name, depth + 1);
    }
    while (depth == 0 && !hoisted_.empty()) {
      const std::string name = std::move(hoisted_.back());
      hoisted_.pop_back();
      remove(top_, name, 1);
    }
  }

  bool hoist(int parent, const std::string& name) {
    std::string unused;
    do {
      unused = "deep-" + std::to_string(hoist_count_++);
    } while (faccessat(top_, unused.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0);
    if (renameat(parent, name.c_str(), top_, unused.c_str()) != 0) return false;
    hoisted_.push_back(unused);
    return true;
  }

  int top_ = -1;
  std::vector<std::string> hoisted_;
  std::uint64_t hoist_count_ = 0;
};

}  // namespace

bool is_file_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && !name.contains('/') && !name.contains('\0');
}

std::optional<std::string> read_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? read_all(file) : std::nullopt;
}

Descriptor open_directory(int parent, const std::string& path) {
  return Descriptor(openat(parent, path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

std::vector<std::string> list_directory(const Descriptor& directory, std::size_t limit) {
  std::vector<std::string> names;
  alignas(dirent64) std::array<char, 8 << 10> buffer;
  while (names.size() <= limit) {
    const ssize_t count = getdents64(directory.get(), buffer.data(), buffer.size());
    if (count <= 0) break;
    for (ssize_t at = 0; at < count;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      at += entry->d_reclen;
    }
  }
  return names;
}

bool remove_tree(int parent, const std::string& name) { return TreeRemoval().remove(parent, name, 0); }

}  // namespace troupe::keeper

#include "runtime/keeper/program/holder/step_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "runtime/keeper/program/files.hpp"
#include "runtime/keeper/program/results.hpp"

namespace troupe::keeper {
namespace {

constexpr std::size_t kMaxCollectedBytes = 1 << 20;

Descriptor open_or_replace_directory(const std::string& path) {
  if (Descriptor directory = open_directory(AT_FDCWD, path)) return directory;
  if (errno != ENOENT) remove_tree(AT_FDCWD, path);
  mkdir(path.c_str(), S_IRWXU);
  return open_directory(AT_FDCWD, path);
}

Descriptor create_anew(const Descriptor& directory, const std::string& name) {
  const auto create = [&] {
    return Descriptor(openat(directory.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRWXU));
  };
  Descriptor file = create();
  if (!file && errno == EEXIST && remove_tree(directory.get(), name)) file = create();
  return file;
}

Fallible<std::string> read_collected(const Descriptor& directory, const std::string& name) {
  struct stat status{};
  if (fstatat(directory.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return errno == ENOENT ? Fallible<std::string>() : cannot("read", name);
  }
  if (!S_ISREG(status.st_mode)) return std::unexpected(name + " is no longer a regular file");
  if (status.st_size == 0) return {};

  const Descriptor file(openat(directory.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  auto content = file ? read_all(file, kMaxCollectedBytes) : std::nullopt;
  if (!content) return cannot("read", name);
  if (content->size() > kMaxCollectedBytes) return std::unexpected(name + " is larger than the limit of 1 MiB");
  return std::move(*content);
}

}  // namespace

Fallible<> write_step_files(const std::string& directory,
                            const google::protobuf::RepeatedPtrField<v1::SandboxFile>& files) {
  const Descriptor opened = open_or_replace_directory(directory);
  if (!opened) return cannot("make", directory);
  for (const v1::SandboxFile& file : files) {
    const std::string& name = file.name();
    if (!is_file_name(name)) return std::unexpected("'" + name + "' is not a file name");
    const Descriptor created = create_anew(opened, name);
    if (!created || !write_all(created, file.content())) return cannot("write", name);
  }
  return {};
}

void collect_step_files(const std::string& directory, const std::vector<std::string>& names,
                        v1::ProcessResult& result) {
  if (names.empty()) return;
  const Descriptor opened = open_directory(AT_FDCWD, directory);
  if (!opened) {
    if (errno != ENOENT) add_error(result, cannot("read", directory).error());
    return;
  }
  for (const std::string& name : names) {
    auto content = read_collected(opened, name);
    if (!content) {
      add_error(result, content.error());
    } else if (!content->empty()) {
      v1::SandboxFile& file = *result.add_files();
      file.set_name(name);
      file.set_content(std::move(*content));
      file.set_collect(true);
    }
  }
}

}  // namespace troupe::keeper

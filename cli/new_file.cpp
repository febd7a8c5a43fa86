#include "cli/new_file.hpp"

#include <fcntl.h>

#include <cstdlib>

namespace troupe::cli {
namespace {

std::unexpected<Failure> not_written(const std::filesystem::path& path) {
  return fail(Exit::kFailed, keeper::cannot("write", path.native()).error());
}

std::unexpected<Failure> name_taken(const std::filesystem::path& path) {
  return fail(Exit::kFailed, path.native() + " exists already, and is left as it is; choose another name");
}

}  // namespace

Result<NewFile> NewFile::create(const std::filesystem::path& path) {
  if (path.empty()) return fail(Exit::kUsage, "the name of the file is empty");
  std::error_code ignored;
  if (exists(symlink_status(path, ignored))) return name_taken(path);
  std::string draft = path.native() + ".part-XXXXXX";
  Descriptor file(mkostemp(draft.data(), O_APPEND | O_CLOEXEC));
  if (!file) return not_written(path);
  return NewFile(path, std::move(draft), std::move(file));
}

Result<> NewFile::append(std::string_view bytes) { return write_all(file_, bytes) ? Result<>() : not_written(path_); }

Result<> NewFile::clear() { return ftruncate(file_.get(), 0) == 0 ? Result<>() : not_written(path_); }

// The name is claimed first, since NFS has no RENAME_NOREPLACE and FAT has no links.
Result<> NewFile::commit() {
  if (fsync(file_.get()) != 0) return not_written(path_);
  if (!Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))) {
    return errno == EEXIST ? name_taken(path_) : not_written(path_);
  }
  const Descriptor directory(open(absolute(path_).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (directory && rename(draft_.c_str(), path_.c_str()) == 0 && fsync(directory.get()) == 0) return {};
  const std::unexpected<Failure> failure = not_written(path_);
  unlink(path_.c_str());
  return failure;
}

void NewFile::discard() const {
  if (file_) unlink(draft_.c_str());
}

}  // namespace troupe::cli

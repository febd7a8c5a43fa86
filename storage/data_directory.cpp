#include "storage/data_directory.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace troupe::storage {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormatFile = "format";

std::expected<void, std::string> check_format(const fs::path& directory) {
  const fs::path file = directory / kFormatFile;
  if (!fs::exists(file)) return {};
  const std::string text = read_file(file);
  unsigned version = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), version).ec != std::errc()) {
    return std::unexpected(fmt::format("{} does not hold a format version", file.string()));
  }
  if (version > kFormatVersion) {
    return std::unexpected(fmt::format("{} has format {}, newer than format {} of this troupe; run a newer troupe",
                                       directory.string(), version, kFormatVersion));
  }
  return {};
}

bool holds_other_files(const fs::path& directory) {
  return !fs::exists(directory / kLockFile) &&
         std::ranges::any_of(fs::directory_iterator(directory),
                             [](const auto& entry) { return entry.path().filename() != "lost+found"; });
}

}  // namespace

std::expected<DataDirectory, std::string> DataDirectory::claim(const fs::path& path) try {
  fs::create_directories(path);
  const fs::path directory = fs::canonical(path);
  if (auto format = check_format(directory); !format) return std::unexpected(format.error());
  if (holds_other_files(directory)) {
    return std::unexpected(
        fmt::format("{} is not empty and is not a Troupe data directory; name an empty one", directory.string()));
  }

  File lock(directory / kLockFile, O_RDWR | O_CREAT);
  if (!lock.try_lock()) {
    return std::unexpected(
        fmt::format("{} is in use by another node; stop it, or name another directory", directory.string()));
  }
  if (!fs::exists(directory / kFormatFile)) {
    fs::permissions(directory, fs::perms::owner_all);
    // The directory holds keys, and people do put it inside a work tree.
    File(directory / ".gitignore", O_WRONLY | O_CREAT | O_TRUNC).append("*\n");
    replace_file(directory / kFormatFile, fmt::format("{}\n", kFormatVersion));
    sync_directory(directory.parent_path());
  }
  return DataDirectory(std::move(lock));
} catch (const fs::filesystem_error& error) {
  return std::unexpected(fmt::format("cannot use {} as a data directory: {}", path.string(), error.code().message()));
}

}  // namespace troupe::storage

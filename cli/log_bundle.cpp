#include "cli/log_bundle.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <ctime>
#include <map>
#include <memory>

#include "cli/file.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kMaxBundleNameBytes = 100;

// One part of a path, which is not hidden and is no option.
std::string safe_name(std::string_view sent) {
  std::string name(sent.substr(0, kMaxBundleNameBytes));
  std::ranges::replace_if(
      name, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '.' && byte != '-'; }, '_');
  return name.empty() || name.starts_with('.') || name.starts_with('-') ? "_" + name : name;
}

bool add_to_bundle(archive* bundle, const std::string& name, const std::string& content) {
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(), archive_entry_free);
  const auto size = static_cast<la_int64_t>(content.size());
  archive_entry_copy_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), S_IFREG | 0600);
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  archive_entry_set_size(entry.get(), size);
  return archive_write_header(bundle, entry.get()) == ARCHIVE_OK &&
         archive_write_data(bundle, content.data(), content.size()) == size;
}

bool fill_bundle(archive* bundle, const v1::CollectLogsResponse& logs) {
  std::map<std::string, int> uses;
  for (const v1::NodeLogs& node : logs.nodes()) {
    for (const v1::NodeLogs::File& file : node.files()) {
      std::string name = safe_name(node.node()) + "/" + safe_name(file.name());
      if (const int use = ++uses[name]; use > 1) name += fmt::format("~{}", use);
      if (!add_to_bundle(bundle, name, file.content())) return false;
    }
  }
  return archive_write_close(bundle) == ARCHIVE_OK;
}

}  // namespace

Result<> write_log_bundle(const std::filesystem::path& path, const v1::CollectLogsResponse& logs) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file || (is_regular_file(path) && fchmod(file.get(), 0600) != 0)) {
    return fail(Exit::kFailed, keeper::cannot("write", path.native()).error());
  }
  const std::unique_ptr<archive, decltype(&archive_write_free)> bundle(archive_write_new(), archive_write_free);
  archive_write_set_format_gnutar(bundle.get());
  if (archive_write_open_fd(bundle.get(), file.get()) == ARCHIVE_OK && fill_bundle(bundle.get(), logs)) return {};
  return fail(Exit::kFailed,
              fmt::format("cannot write {}: {}", path.native(), std::strerror(archive_errno(bundle.get()))));
}

}  // namespace troupe::cli

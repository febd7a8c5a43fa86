#include "cli/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

namespace troupe::cli {

std::expected<std::string, std::string> read_file(const std::filesystem::path& path, size_t max_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  auto text = file ? read_all(file, max_bytes) : std::nullopt;
  if (!text) return keeper::cannot("read", path.native());
  if (text->size() <= max_bytes) return std::move(*text);
  return std::unexpected(
      fmt::format("cannot read {}: it is larger than the limit of {} MiB", path.native(), max_bytes >> 20));
}

}  // namespace troupe::cli

#include "cli/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace troupe::cli {

Descriptor::~Descriptor() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::expected<std::string, std::string> read_all(const Descriptor& file, size_t max_bytes) {
  std::string text;
  std::array<char, 64 << 10> block;
  while (text.size() <= max_bytes) {
    const ssize_t size = read(file.get(), block.data(), block.size());
    if (size == 0) return text;
    if (size > 0) text.append(block.data(), size);
    if (size < 0 && errno != EINTR) return std::unexpected(std::strerror(errno));
  }
  return std::unexpected(fmt::format("it is larger than the limit of {} MiB", max_bytes >> 20));
}

std::expected<std::string, std::string> read_file(const std::filesystem::path& path, size_t max_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  auto text = file ? read_all(file, max_bytes) : std::unexpected(std::strerror(errno));
  if (!text) return std::unexpected(fmt::format("cannot read {}: {}", path.native(), text.error()));
  return text;
}

}  // namespace troupe::cli

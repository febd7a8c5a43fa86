#include "runtime/keeper/descriptor.hpp"

#include <array>

namespace troupe::keeper {

bool write_all(const Descriptor& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file.get(), bytes.data(), bytes.size());
    if (written < 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

std::optional<std::string> read_all(const Descriptor& file, std::size_t limit) {
  std::string content;
  std::array<char, 8 << 10> buffer;
  while (content.size() <= limit) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count < 0) return std::nullopt;
    if (count == 0) break;
    content.append(buffer.data(), count);
  }
  return content;
}

}  // namespace troupe::keeper

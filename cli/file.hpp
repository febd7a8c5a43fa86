#pragma once

#include <cstddef>
#include <expected>
#include <filesystem>
#include <string>
#include <utility>

namespace troupe::cli {

// Owns a file descriptor, or nothing if that is negative.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {}
  Descriptor(Descriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Descriptor();

  int get() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  int descriptor_ = -1;
};

// All that is left to read. The error is the reason alone.
std::expected<std::string, std::string> read_all(const Descriptor& file, size_t max_bytes);

// The whole of a file or pipe. The error names it.
std::expected<std::string, std::string> read_file(const std::filesystem::path& path, size_t max_bytes);

}  // namespace troupe::cli

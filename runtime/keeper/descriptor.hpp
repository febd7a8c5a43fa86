#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace troupe::keeper {

// Owns a file descriptor, or nothing.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    const Descriptor former(std::exchange(number_, std::exchange(other.number_, -1)));
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// These two leave errno set when they fail.
bool write_all(const Descriptor& file, std::string_view bytes);
// Reads to the end, or until there are more than `limit` bytes.
std::optional<std::string> read_all(const Descriptor& file, std::size_t limit = SIZE_MAX);

template <typename T = void>
using Fallible = std::expected<T, std::string>;

// "cannot ACTION SUBJECT: " and what errno says.
inline std::unexpected<std::string> cannot(std::string_view action, std::string_view subject = {}) {
  const int error = errno;
  std::string message = "cannot ";
  message.append(action).append(subject.empty() ? "" : " ").append(subject);
  return std::unexpected(message + ": " + std::strerror(error));
}

}  // namespace troupe::keeper

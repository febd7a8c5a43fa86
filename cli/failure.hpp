// How a command ends.
#pragma once

#include <expected>
#include <string>
#include <utility>

namespace troupe::cli {

enum class Exit {
  kSuccess = 0,
  kFailed = 1,  // The work failed or was refused.
  kUsage = 2,   // Bad usage or an invalid file.
  kUnreachable = 3,
};

struct Failure {
  Exit exit = Exit::kFailed;
  std::string message;  // Empty if the cause has been printed already.
};

template <typename T = void>
using Result = std::expected<T, Failure>;

inline std::unexpected<Failure> fail(Exit exit, std::string message) {
  return std::unexpected(Failure{exit, std::move(message)});
}

}  // namespace troupe::cli

#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace troupe::etcd {

// A child that has nothing of this process but its user and limits. It is killed when this object ends, and when the
// thread that made it does, by whatever cause.
class Process {
 public:
  // The first argument is the program, looked up on PATH. Throws std::system_error if it cannot be run.
  Process(const std::vector<std::string>& arguments, const std::vector<std::string>& environment);
  Process(const Process&) = delete;
  ~Process();

  // What it next writes to either stream. Empty if that is nothing within `patience`; absent once it has closed both.
  std::optional<std::string> read(std::chrono::milliseconds patience);
  void terminate() const;
  // Kills it if it still runs, and says how it ended.
  std::string finish();

 private:
  pid_t pid_ = 0;
  int output_ = -1;
};

}  // namespace troupe::etcd

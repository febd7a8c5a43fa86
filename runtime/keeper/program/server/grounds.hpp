#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "proto/keeper.pb.h"
#include "runtime/keeper/descriptor.hpp"
#include "runtime/keeper/program/server/background.hpp"

namespace troupe::keeper {

// The directory of a sandbox, relative to the keeper's, which is the working directory:
//
//   sandboxes/NAME/log, ledger         the keeper's own
//   sandboxes/NAME/home/runner/...     the job's home, work and temp; `home` is /home for an isolated job
//   sandboxes/NAME/tmp, var-tmp        /tmp and /var/tmp for an isolated job
//   sandboxes/NAME/files               the steps' small files, for a job that is not isolated
std::string sandbox_directory(const std::string& name);

// What is known of one sandbox's directory.
struct Plot {
  uid_t owner = 0;
  std::set<std::string> extras;  // Private directories of the job, beyond those that every job has.
};

// Makes and removes sandboxes' directories.
//
// Making and deleting a directory costs a tenth of a short job, and waits for the disk where freed blocks are
// discarded. So a removed sandbox's directories are emptied, checked and given to the next. They have mode 0700 and an
// owner that no other job has, which makes a descriptor worthless that the earlier job passed to some other process.
class Grounds {
 public:
  // Starts deleting what an earlier keeper left in the trash. `token` is unique to this process.
  Grounds(bool isolated, bool reuses, std::string token);

  // The paths as the job sees them.
  v1::SandboxPlace place(const std::string& name) const;

  bool exists(const std::string& name) const;
  Fallible<Plot> make(const std::string& name, uid_t owner);

  // Drops the extras that `start`, the sandbox's first, does not ask for, and notes those that it does.
  void furnish(const std::string& name, Plot& plot, const v1::ProcessStart& start);

  // The name is free on return; anything large is deleted later. No process of the sandbox lives.
  void remove(const std::string& name, std::optional<Plot> plot);

 private:
  struct Spare {
    std::string path;
    Plot plot;
  };

  std::string trash_path();
  bool throw_away(int parent, const std::string& path);
  std::set<std::string> job_directories(const Plot& plot) const;
  Fallible<> build(const std::string& top) const;
  bool scrub(const std::string& top, const Plot& plot);
  bool clear(const Descriptor& directory, const std::string& path, const std::set<std::string>& kept);

  const bool isolated_;
  const bool reuses_;
  const std::string token_;
  const std::string absolute_;
  std::uint64_t trash_count_ = 0;
  std::vector<Spare> spares_;
  Background deleter_;
};

}  // namespace troupe::keeper

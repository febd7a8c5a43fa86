// Where the user stands: a git work tree or a plain directory.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "proto/admin.pb.h"

namespace troupe::cli {

// A repository on a server, without any credentials.
struct Remote {
  std::string host;
  std::string path;  // owner/name, or deeper.
};

struct Source {
  std::filesystem::path root;  // The top of the work tree, or else the directory itself.
  bool is_git = false;
  std::string ref;  // Empty if HEAD is detached.
  std::string sha;  // Empty before the first commit.
  std::optional<Remote> remote;
};

// Looks at an absolute directory, with one git process in a work tree and none outside. What git does not tell is
// left empty.
Source find_source(const std::filesystem::path& directory);

// All but the snapshot.
v1::Origin origin_of(const Source& source);

// The remote named origin, or else the first, in the text of a git config. Nothing for a local path.
std::optional<Remote> find_remote(std::string_view config);

}  // namespace troupe::cli

#include "cli/snapshot/snapshot.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "cli/signals.hpp"
#include "cli/snapshot/git.hpp"

namespace troupe::cli {
namespace {

namespace fs = std::filesystem;

// A private directory that is removed with the object. Its path is empty if it could not be made.
class Scratch {
 public:
  Scratch() {
    const char* parent = std::getenv("TMPDIR");
    std::string name = fs::absolute(parent != nullptr && *parent != '\0' ? parent : "/tmp") / "troupe-clone-XXXXXX";
    if (mkdtemp(name.data()) != nullptr) path_ = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    if (!path_.empty()) fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// The clone's own config names the user's directory, and may take more from their settings.
std::string clean_config(const Source& source) {
  static constexpr size_t kSha256Digits = 64;
  const bool is_sha256 = source.sha.size() == kSha256Digits;
  std::string config = fmt::format("[core]\n\trepositoryformatversion = {}\n\tbare = false\n", is_sha256 ? 1 : 0);
  if (is_sha256) config += "[extensions]\n\tobjectformat = sha256\n";
  if (source.remote) {
    config += fmt::format("[remote \"origin\"]\n\turl = https://{}/{}\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n",
                          source.remote->host, source.remote->path);
  }
  return config;
}

Result<> replace_file(const fs::path& path, std::string_view content) {
  if (std::ofstream(path) << content << std::flush) return {};
  return fail(Exit::kFailed, fmt::format("cannot write {}: {}", path.native(), std::strerror(errno)));
}

Result<> clone_into(const fs::path& directory, const Source& source, uint32_t depth) {
  std::vector<std::string> clone = {"clone",       "--quiet",         "--no-local",         "--no-checkout",
                                    "--template=", "--origin=origin", "--no-reject-shallow"};
  if (depth > 0) clone.insert(clone.end(), {"--no-tags", fmt::format("--depth={}", depth)});
  clone.insert(clone.end(), {"--", source.root, "."});
  if (const auto cloned = git(directory, clone); !cloned) return fail(Exit::kFailed, cloned.error());

  const fs::path repository = directory / ".git";
  std::error_code ignored;
  fs::remove_all(repository / "logs", ignored);
  if (const Result<> written = replace_file(repository / "config", clean_config(source)); !written) return written;
  // A clone guesses a branch for a HEAD that is detached or has no commit.
  const std::string head = source.ref.empty() ? source.sha : "ref: " + source.ref;
  if (const Result<> written = replace_file(repository / "HEAD", head + '\n'); !written) return written;

  if (source.sha.empty()) return {};
  if (const auto indexed = git(directory, {"read-tree", "HEAD"}); !indexed) return fail(Exit::kFailed, indexed.error());
  return {};
}

}  // namespace

Result<Listing> list_snapshot(const Source& source, uint32_t depth, uint64_t max_bytes) {
  Listing listing(source.root, max_bytes);
  if (const Result<> listed = listing.add_root(); !listed) return std::unexpected(listed.error());
  if (!source.is_git) return listing;

  const HeldSignals held;
  const Scratch scratch;
  if (scratch.path().empty()) {
    return fail(Exit::kFailed, fmt::format("cannot make a temporary directory: {}; set TMPDIR", std::strerror(errno)));
  }
  Result<> added = clone_into(scratch.path(), source, depth);
  if (added) added = listing.add_git_directory(scratch.path() / ".git");
  if (!added) return std::unexpected(added.error());
  return listing;
}

}  // namespace troupe::cli

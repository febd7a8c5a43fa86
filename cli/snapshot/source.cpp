#include "cli/snapshot/source.hpp"

#include <pwd.h>
#include <re2/re2.h>
#include <unistd.h>

#include <cstdlib>

#include "cli/file.hpp"
#include "cli/snapshot/git.hpp"
#include "cli/view/text.hpp"
#include "formats/text.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kMaxGitFileBytes = 16 << 20;

// scheme://user:password@host:port/path, or user@host:path.
std::optional<Remote> parse_remote(const std::string& url) {
  const RE2 pattern(
      R"((?:(?:https?|ssh|git)://(?:[^/]*@)?([\w.-]+)(?::\d+)?/|(?:[^/:]*@)?([\w.-]+):/?)([\w.~-][\w.~/%-]*?)(?:\.git)?/*)");
  std::string url_host;
  std::string scp_host;
  std::string path;
  if (!RE2::FullMatch(url, pattern, &url_host, &scp_host, &path)) return std::nullopt;
  return Remote{url_host + scp_host, path};
}

std::string repository_of(const Source& source) {
  if (!source.remote) return "local/" + source.root.filename().native();
  const std::filesystem::path path = source.remote->path;
  const std::string owner = path.parent_path().filename();
  return (owner.empty() ? source.remote->host : owner) + "/" + path.filename().native();
}

std::string user_name() {
  if (const char* user = std::getenv("USER"); user != nullptr && *user != '\0') return user;
  const passwd* entry = getpwuid(getuid());
  return entry == nullptr ? std::to_string(getuid()) : entry->pw_name;
}

}  // namespace

Source find_source(const std::filesystem::path& directory) {
  const auto work_tree = find_work_tree(directory);
  if (!work_tree) return {.root = directory};
  Source source{.root = *work_tree, .is_git = true};

  // Before the first commit this prints no third line, and only the file HEAD names the branch.
  const auto answer = git(source.root, {"rev-parse", "--git-dir", "--git-common-dir", "--default", "HEAD"});
  if (!answer) return source;
  std::string_view lines = *answer;
  const std::filesystem::path own_directory = source.root / take_line(lines);
  const std::filesystem::path common_directory = source.root / take_line(lines);
  source.sha = take_line(lines);

  static constexpr std::string_view kSymbolic = "ref:";
  const std::string head = read_file(own_directory / "HEAD", kMaxGitFileBytes).value_or("");
  if (head.starts_with(kSymbolic)) source.ref = formats::trimmed(std::string_view(head).substr(kSymbolic.size()));
  source.remote = find_remote(read_file(common_directory / "config", kMaxGitFileBytes).value_or(""));
  return source;
}

v1::Origin origin_of(const Source& source) {
  v1::Origin origin;
  origin.set_repository(formats::to_valid_utf8(repository_of(source)));
  origin.set_ref(formats::to_valid_utf8(source.ref));
  origin.set_sha(formats::to_valid_utf8(source.sha));
  origin.set_actor(formats::to_valid_utf8(user_name()));
  return origin;
}

std::optional<Remote> find_remote(std::string_view config) {
  std::string_view section;
  std::string_view url;
  while (!config.empty()) {
    const std::string_view line = formats::trimmed(take_line(config));
    if (line.starts_with('[')) section = line;
    const size_t equals = line.find('=');
    if (!section.starts_with("[remote \"") || equals == std::string_view::npos) continue;
    if (formats::trimmed(line.substr(0, equals)) != "url") continue;

    const bool is_origin = section.starts_with("[remote \"origin\"]");
    if (is_origin || url.empty()) url = formats::trimmed(line.substr(equals + 1));
    if (is_origin) break;
  }
  return url.empty() ? std::nullopt : parse_remote(std::string(url));
}

}  // namespace troupe::cli

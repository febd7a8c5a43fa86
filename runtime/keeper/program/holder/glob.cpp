#include "runtime/keeper/program/holder/glob.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <ranges>
#include <vector>

#include "runtime/keeper/masking/secret_forms.hpp"
#include "runtime/keeper/program/files.hpp"

namespace troupe::keeper {
namespace {

using Segments = std::vector<std::string>;

Segments split_on(std::string_view text, char separator) {
  Segments pieces;
  for (const auto piece : std::views::split(text, separator)) {
    if (!piece.empty()) pieces.emplace_back(piece.begin(), piece.end());
  }
  return pieces;
}

bool is_within(const Segments& path, const Segments& ancestor) {
  return std::ranges::mismatch(ancestor, path).in1 == ancestor.end();
}

struct GlobPattern {
  bool negated = false;
  Segments base;       // The absolute path before the first wildcard.
  Segments wildcards;  // The rest.

  enum class Match { none, maybe_below, whole };

  Match match(const Segments& path) const {
    if (!is_within(path, base)) return is_within(base, path) ? Match::maybe_below : Match::none;
    // reached[i]: the segments so far match the first i wildcards.
    std::vector<bool> reached(wildcards.size() + 1);
    reached[0] = true;
    for (std::size_t depth = base.size();; ++depth) {
      for (std::size_t i = 0; i < wildcards.size(); ++i) {
        if (reached[i] && wildcards[i] == "**") reached[i + 1] = true;
      }
      if (reached.back()) return Match::whole;
      if (std::find(reached.begin(), reached.end(), true) == reached.end()) return Match::none;
      if (depth == path.size()) return Match::maybe_below;
      reached = advance(reached, path[depth]);
    }
  }

  std::vector<bool> advance(const std::vector<bool>& reached, const std::string& name) const {
    std::vector<bool> next(reached.size());
    for (std::size_t i = 0; i < wildcards.size(); ++i) {
      if (!reached[i]) continue;
      if (wildcards[i] == "**") {
        next[i] = true;
      } else if (fnmatch(wildcards[i].c_str(), name.c_str(), 0) == 0) {
        next[i + 1] = true;
      }
    }
    return next;
  }
};

Fallible<GlobPattern> parse_glob_pattern(std::string_view text, const GlobSearch& search) {
  GlobPattern pattern;
  for (; text.starts_with('!'); text = trim_blanks(text.substr(1))) pattern.negated = !pattern.negated;
  if (text.empty()) return std::unexpected("a pattern is empty");

  Segments segments = split_on(text, '/');
  if (!text.starts_with('/')) {
    pattern.base = split_on(segments.front() == "~" ? search.home : search.workspace, '/');
    if (segments.front() == "~" || segments.front() == ".") segments.erase(segments.begin());
  }
  for (std::string& segment : segments) {
    if (segment == "." || segment == "..") {
      return std::unexpected("the pattern '" + std::string(text) + "' may not hold '.' or '..'");
    }
    const bool literal = pattern.wildcards.empty() && segment.find_first_of("*?[\\") == std::string::npos;
    (literal ? pattern.base : pattern.wildcards).push_back(std::move(segment));
  }
  return pattern;
}

// Where to search: in the order of the patterns, inside the workspace, and none inside another.
std::vector<Segments> search_roots(const std::vector<GlobPattern>& patterns, const Segments& workspace) {
  std::vector<Segments> bases;
  for (const GlobPattern& pattern : patterns) {
    const Segments& base = is_within(workspace, pattern.base) ? workspace : pattern.base;
    if (!pattern.negated && is_within(base, workspace)) bases.push_back(base);
  }
  std::vector<Segments> roots;
  for (const Segments& base : bases) {
    const bool covered =
        std::ranges::any_of(bases, [&](auto& other) { return other != base && is_within(base, other); });
    if (!covered && std::ranges::find(roots, base) == roots.end()) roots.push_back(base);
  }
  return roots;
}

struct GlobWalk {
  const std::vector<GlobPattern>& patterns;
  const std::function<Fallible<>(const std::string&)>& visit;
  bool follow_links;
  std::vector<std::pair<dev_t, ino_t>> ancestors;

  Fallible<> walk(Segments& path) {
    bool matched = false;
    bool worth_entering = false;
    for (const GlobPattern& pattern : patterns) {
      const GlobPattern::Match match = pattern.match(path);
      if (match == GlobPattern::Match::whole) matched = worth_entering = !pattern.negated;
      if (match == GlobPattern::Match::maybe_below && !pattern.negated) worth_entering = true;
    }
    if (!worth_entering) return {};

    std::string text;
    for (const std::string& segment : path) text.append("/").append(segment);
    struct stat status{};
    if (fstatat(AT_FDCWD, text.c_str(), &status, follow_links ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
      return errno == ENOENT || errno == ENOTDIR ? Fallible<>() : cannot("read", text);
    }
    if (!S_ISDIR(status.st_mode)) return matched ? visit(text) : Fallible<>();

    const std::pair identity(status.st_dev, status.st_ino);
    if (std::ranges::find(ancestors, identity) != ancestors.end()) return {};
    ancestors.push_back(identity);
    auto walked = walk_children(path, text);
    ancestors.pop_back();
    return walked;
  }

  Fallible<> walk_children(Segments& path, const std::string& text) {
    Segments names;
    if (const Descriptor directory = open_directory(AT_FDCWD, text + "/.")) {
      names = list_directory(directory);
    } else {
      return cannot("read", text);
    }
    std::ranges::sort(names);
    for (std::string& name : names) {
      path.push_back(std::move(name));
      if (auto walked = walk(path); !walked) return walked;
      path.pop_back();
    }
    return {};
  }
};

}  // namespace

Fallible<> glob(const GlobSearch& search, std::span<const std::string> patterns,
                const std::function<Fallible<>(const std::string& path)>& visit) {
  std::vector<GlobPattern> parsed;
  for (const std::string& lines : patterns) {
    for (const std::string& line : split_on(lines, '\n')) {
      const std::string_view text = trim_blanks(line);
      if (text.empty() || text.starts_with('#')) continue;
      auto pattern = parse_glob_pattern(text, search);
      if (!pattern) return std::unexpected(pattern.error());
      parsed.push_back(std::move(*pattern));
    }
  }
  for (Segments& root : search_roots(parsed, split_on(search.workspace, '/'))) {
    if (auto walked = GlobWalk{parsed, visit, search.follow_links}.walk(root); !walked) return walked;
  }
  return {};
}

}  // namespace troupe::keeper

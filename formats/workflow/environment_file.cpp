#include "formats/workflow/environment_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

namespace troupe::formats {
namespace {

class LineReader {
 public:
  // PowerShell starts its files with a byte order mark.
  explicit LineReader(std::string_view text) : rest_(text.starts_with("\uFEFF") ? text.substr(3) : text) {}

  bool at_end() const { return rest_.empty(); }
  size_t lines_read() const { return lines_read_; }

  std::string_view next() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    ++lines_read_;
    return line;
  }

  // The lines before the one that equals `delimiter`, without their last line break.
  std::optional<std::string_view> block_until(std::string_view delimiter) {
    const std::string_view from_start = rest_;
    while (!at_end()) {
      const size_t length = from_start.size() - rest_.size();
      if (next() == delimiter) return from_start.substr(0, length > 0 ? length - 1 : 0);
    }
    return std::nullopt;
  }

 private:
  std::string_view rest_;
  size_t lines_read_ = 0;
};

}  // namespace

std::expected<std::vector<std::pair<std::string, std::string>>, std::string> parse_environment_file(
    std::string_view text) {
  std::vector<std::pair<std::string, std::string>> variables;
  for (LineReader lines(text); !lines.at_end();) {
    const std::string_view line = lines.next();
    if (line.empty()) continue;

    // A message never quotes the file: cut short, a secret in it would escape masking.
    const size_t number = lines.lines_read();
    const size_t name_end = std::min(line.find('='), line.find("<<"));
    if (name_end == 0 || name_end == std::string_view::npos || line.substr(name_end) == "<<") {
      return std::unexpected(fmt::format("line {} is neither NAME=value nor NAME<<DELIMITER", number));
    }
    const auto value = line[name_end] == '=' ? line.substr(name_end + 1) : lines.block_until(line.substr(name_end + 2));
    if (!value) {
      return std::unexpected(fmt::format("the delimiter of line {} never appears on a line of its own", number));
    }
    variables.emplace_back(line.substr(0, name_end), *value);
  }
  return variables;
}

std::vector<std::string> parse_path_file(std::string_view text) {
  std::vector<std::string> directories;
  for (LineReader lines(text); !lines.at_end();) {
    std::string_view line = lines.next();
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!line.empty()) directories.emplace_back(line);
  }
  return directories;
}

}  // namespace troupe::formats

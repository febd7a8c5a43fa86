#include "formats/yaml/source.hpp"

#include <algorithm>

#include "formats/text.hpp"

namespace troupe::formats::yaml {

SourceLines::SourceLines(std::string_view text) : text_(text), starts_{0} {
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1)) {
    starts_.push_back(static_cast<uint32_t>(end + 1));
  }
}

std::string_view SourceLines::line(size_t number) const {
  if (number == 0 || number > starts_.size()) return {};
  const std::string_view rest = text_.substr(starts_[number - 1]);
  return rest.substr(0, rest.find_first_of("\r\n"));
}

Diagnostic SourceLines::diagnostic_at(size_t offset, std::string message) const {
  const auto next_line = std::ranges::upper_bound(starts_, offset);
  const size_t start = *std::prev(next_line);
  return {static_cast<uint32_t>(next_line - starts_.begin()),
          static_cast<uint32_t>(count_characters(text_.substr(start, offset - start)) + 1), std::move(message)};
}

}  // namespace troupe::formats::yaml

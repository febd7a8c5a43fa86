#include "runtime/keeper/program/server/line_sorter.hpp"

#include <algorithm>

namespace troupe::keeper {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool is_indent(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\v' || c == '\f'; }

enum class Marked { no, perhaps, yes };

Marked judge_line(std::string_view line) {
  std::size_t indent = 0;
  while (indent < line.size() && is_indent(line[indent])) {
    if (++indent > LineSorter::kMaxIndentBytes) return Marked::no;
  }
  const std::string_view mark = line.substr(indent, 2);
  if (mark == "::") return Marked::yes;
  return mark.empty() || mark == ":" ? Marked::perhaps : Marked::no;
}

}  // namespace

void LineSorter::feed(std::string_view input) {
  while (!input.empty()) {
    const std::size_t plain = held_.empty() ? find_candidate(input) : 0;
    if (plain > 0) listener_.on_text(input.substr(0, plain));
    if (plain == input.size()) return;
    input = take_candidate(input.substr(plain));
  }
}

// Where the first line starts that is or may be marked, or else the size. It looks for colons rather than for line
// breaks, so most output is crossed in a few long leaps.
std::size_t LineSorter::find_candidate(std::string_view input) {
  for (std::size_t at = 0;;) {
    if (in_plain_line_) {
      at = input.find('\n', at);
      if (at == kNowhere) return input.size();
      ++at;
    }
    const std::size_t colon = std::min(input.find(':', at), input.size());
    std::size_t start = colon;
    while (start > at && is_indent(input[start - 1])) --start;
    const bool starts_line = start == at || input[start - 1] == '\n';
    in_plain_line_ = !starts_line || judge_line(input.substr(start)) == Marked::no;
    if (!in_plain_line_) return start;
    at = colon;
  }
}

// Takes input up to the end of the line, and returns the rest.
std::string_view LineSorter::take_candidate(std::string_view input) {
  std::string_view piece = input.substr(0, kMaxLineBytes - held_.size());
  if (const std::size_t end = piece.find('\n'); end != kNowhere) piece = piece.substr(0, end + 1);

  if (held_.empty() && piece.ends_with('\n')) {
    deliver(piece);
  } else {
    held_.append(piece);
    if (held_.ends_with('\n') || held_.size() == kMaxLineBytes || judge_line(held_) == Marked::no) flush();
  }
  return input.substr(piece.size());
}

void LineSorter::flush() {
  std::string line;
  line.swap(held_);
  if (!line.empty()) deliver(line);
}

void LineSorter::deliver(std::string_view line) {
  in_plain_line_ = !line.ends_with('\n');
  if (judge_line(line) == Marked::yes) {
    listener_.on_marked_line(line, line.ends_with('\n') || line.size() < kMaxLineBytes);
  } else {
    listener_.on_text(line);
  }
}

}  // namespace troupe::keeper

#include "cli/view/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <clocale>
#include <cwchar>

#include "formats/text.hpp"

namespace troupe::cli {
namespace {

constexpr char kEscape = '\x1b';

struct Character {
  char32_t code;
  size_t bytes;
};

Character first_character(std::string_view utf8) {
  const auto lead = static_cast<unsigned char>(utf8.front());
  if (lead < 0x80) return {lead, 1};
  const size_t bytes = std::min<size_t>(std::countl_one(lead), utf8.size());
  char32_t code = lead & (0x7f >> bytes);
  for (const char byte : utf8.substr(1, bytes - 1)) code = code << 6 | (byte & 0x3f);
  return {code, bytes};
}

bool is_control(char32_t code) {
  const bool separates_or_redirects = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || separates_or_redirects;
}

size_t columns_of(char32_t code) {
  if (code < 0x80) return 1;
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = uselocale(utf8);
  const int columns = wcwidth(static_cast<wchar_t>(code));
  uselocale(previous);
  return columns < 0 ? 1 : columns;
}

// The escape sequence at the start of `text`. Of one that is malformed, no more than its first bytes.
std::string_view escape_sequence(std::string_view text) {
  if (text.starts_with("\x1b[")) {
    const size_t last = text.find_first_not_of("0123456789:;<=>? ", 2);
    const bool ended = last != std::string_view::npos && text[last] >= '@' && text[last] <= '~';
    return text.substr(0, ended ? last + 1 : last);
  }
  if (text.starts_with("\x1b]")) {
    const size_t end = text.find_first_of("\a\x1b", 2);
    return text.substr(0, end == std::string_view::npos ? 2 : end);
  }
  if (text.starts_with("\x1b(")) return text.substr(0, text.substr(2).starts_with('B') ? 3 : 2);
  return text.substr(0, text.starts_with("\x1b\\") ? 2 : 1);
}

bool sets_colour(std::string_view sequence) {
  return sequence.starts_with("\x1b[") && sequence.ends_with('m') &&
         sequence.find_first_not_of("0123456789:;", 2) == sequence.size() - 1;
}

std::string without_controls(std::string_view bytes, char tab, bool keep_colours) {
  const std::string valid = formats::to_valid_utf8(bytes);
  std::string kept;
  bool coloured = false;
  for (std::string_view rest = valid; !rest.empty();) {
    if (rest.front() == kEscape) {
      const std::string_view sequence = escape_sequence(rest);
      if (keep_colours && sets_colour(sequence)) {
        kept += sequence;
        coloured = true;
      }
      rest.remove_prefix(sequence.size());
      continue;
    }
    const auto [code, size] = first_character(rest);
    if (code == '\t') kept += tab;
    if (code == '\n') kept += ' ';
    if (!is_control(code)) kept += rest.substr(0, size);
    rest.remove_prefix(size);
  }
  return coloured ? kept + "\x1b[0m" : kept;
}

}  // namespace

std::string printable(std::string_view text) { return without_controls(text, ' ', false); }

std::string printable_lines(std::string_view text, std::string_view indent) {
  std::string lines;
  while (!text.empty()) lines.append(indent).append(printable(take_line(text))).append("\n");
  return lines;
}

std::string settled(std::string_view line, bool keep_colours) {
  while (line.ends_with('\r')) line.remove_suffix(1);
  if (const size_t restart = line.rfind('\r'); restart != std::string_view::npos) line.remove_prefix(restart + 1);
  return without_controls(line, '\t', keep_colours);
}

size_t width_of(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const auto [code, size] = first_character(text);
    width += columns_of(code);
    text.remove_prefix(size);
  }
  return width;
}

std::string clipped(std::string_view text, size_t width) {
  if (width_of(text) <= width) return std::string(text);
  if (width == 0) return {};
  size_t end = 0;
  for (size_t used = 0;;) {
    const auto [code, size] = first_character(text.substr(end));
    used += columns_of(code);
    if (used >= width) break;
    end += size;
  }
  return std::string(text.substr(0, end)) + "…";
}

std::string padded(std::string_view text, size_t width) {
  std::string cell = clipped(text, width);
  return cell.append(width - width_of(cell), ' ');
}

std::string duration_text(std::chrono::milliseconds duration) {
  const int64_t milliseconds = std::max<int64_t>(duration.count(), 0);
  const int64_t seconds = milliseconds / 1000;
  const int64_t minutes = seconds / 60;
  const int64_t hours = minutes / 60;
  if (seconds == 0) return fmt::format("{}ms", milliseconds);
  if (minutes == 0) return fmt::format("{}.{}s", seconds, milliseconds % 1000 / 100);
  if (hours == 0) return fmt::format("{}m{:02}s", minutes, seconds % 60);
  if (hours < 24) return fmt::format("{}h{:02}m", hours, minutes % 60);
  return fmt::format("{}d{:02}h", hours / 24, hours % 24);
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || std::string_view("_-./:").contains(c); };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

}  // namespace troupe::cli

#include "formats/text.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace troupe::formats {
namespace {

constexpr int32_t kFirstBeyondAscii = 0x80;
constexpr std::string_view kAsciiSpace = " \t\n\v\f\r";

bool is_ascii(char byte) { return static_cast<unsigned char>(byte) < kFirstBeyondAscii; }
bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }
char ascii_lower(char byte) { return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte; }
char ascii_upper(char byte) { return byte >= 'a' && byte <= 'z' ? static_cast<char>(byte - 'a' + 'A') : byte; }

struct Character {
  int32_t code = -1;  // Negative for a byte that starts no character.
  size_t bytes = 1;
};

Character first_character(std::string_view text) {
  int32_t code = 0;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  return bytes > 0 ? Character{code, static_cast<size_t>(bytes)} : Character{};
}

// No other letter becomes an ASCII one, which keeps the Turkish dotless i apart from I.
int32_t recased(int32_t code, int32_t (*mapping)(int32_t)) {
  const int32_t mapped = mapping(code);
  return mapped < kFirstBeyondAscii ? code : mapped;
}

// Going through upper case unites letters that have two lower-case forms, such as the Greek sigma.
int32_t folded_letter(int32_t code) { return recased(recased(code, utf8proc_toupper), utf8proc_tolower); }
int32_t upper_letter(int32_t code) { return recased(folded_letter(code), utf8proc_toupper); }

template <auto kMapAscii, auto kMapOther>
std::string map_letters(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const Character character = is_ascii(text.front()) ? Character{} : first_character(text);
    if (character.code < 0) {
      result += kMapAscii(text.front());
    } else {
      std::array<uint8_t, 4> encoded{};
      const auto bytes = utf8proc_encode_char(kMapOther(character.code), encoded.data());
      result.append(encoded.begin(), encoded.begin() + bytes);
    }
    text.remove_prefix(character.bytes);
  }
  return result;
}

}  // namespace

std::string fold_case(std::string_view text) { return map_letters<ascii_lower, folded_letter>(text); }

std::string upper_case(std::string_view text) { return map_letters<ascii_upper, upper_letter>(text); }

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  const size_t shared = std::min(left.size(), right.size());
  for (size_t i = 0; i < shared; ++i) {
    if (!is_ascii(left[i]) || !is_ascii(right[i])) return fold_case(left.substr(i)) == fold_case(right.substr(i));
    if (ascii_lower(left[i]) != ascii_lower(right[i])) return false;
  }
  return left.size() == right.size();
}

std::weak_ordering compare_ignoring_case(std::string_view left, std::string_view right) {
  return upper_case(left) <=> upper_case(right);
}

size_t count_characters(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, continues_character));
}

std::string to_valid_utf8(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    if (is_ascii(text[at])) {
      ++at;
    } else if (const Character character = first_character(text.substr(at)); character.code >= 0) {
      at += character.bytes;
    } else {
      result.append(text.substr(copied, at - copied)).append("\uFFFD");
      copied = ++at;
    }
  }
  result.append(text.substr(copied));
  return result;
}

std::string shortened(std::string_view text, size_t max_bytes) {
  constexpr std::string_view kEllipsis = "…";
  if (text.size() <= max_bytes) return std::string(text);
  if (max_bytes < kEllipsis.size()) return {};

  size_t end = max_bytes - kEllipsis.size();
  while (end > 0 && continues_character(text[end])) --end;
  return std::string(text.substr(0, end)).append(kEllipsis);
}

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(kAsciiSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kAsciiSpace) - first + 1);
}

size_t leading_space(std::string_view text) {
  if (text.empty()) return 0;
  if (is_ascii(text.front())) return kAsciiSpace.contains(text.front()) ? 1 : 0;
  const Character character = first_character(text);
  return character.code >= 0 && utf8proc_category(character.code) == UTF8PROC_CATEGORY_ZS ? character.bytes : 0;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string in_quotes(std::string_view text) {
  constexpr size_t kMaxQuotedBytes = 120;
  std::string shown = to_valid_utf8(shortened(text, kMaxQuotedBytes));
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
  return "'" + shown + "'";
}

}  // namespace troupe::formats

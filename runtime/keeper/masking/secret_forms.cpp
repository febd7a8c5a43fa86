#include "runtime/keeper/masking/secret_forms.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace troupe::keeper {
namespace {

using Forms = std::vector<std::string>;

// Anything shorter turns up in unrelated text.
constexpr std::size_t kShortestBase64 = 4;
constexpr std::size_t kFewestLettersInLine = 3;
constexpr std::size_t kShortestEscapedLine = 16;

// Base64 is masked piece by piece, so a line break in it exposes only the piece that it splits.
constexpr std::size_t kBase64PieceLength = 12;
constexpr std::size_t kShortestBase64Piece = 8;

constexpr std::string_view kUpperHex = "0123456789ABCDEF";
constexpr std::string_view kLowerHex = "0123456789abcdef";

bool is_letter_or_digit(char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

void append_hex(std::string& out, std::uint32_t value, int digits, std::string_view alphabet) {
  for (int shift = 4 * (digits - 1); shift >= 0; shift -= 4) out += alphabet[(value >> shift) & 0xF];
}

// Without padding.
std::string to_base64(std::string_view bytes) {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  std::uint32_t bits = 0;
  int count = 0;
  for (const char byte : bytes) {
    bits = (bits << 8) | static_cast<unsigned char>(byte);
    for (count += 8; count >= 6; count -= 6) text += kAlphabet[(bits >> (count - 6)) & 63];
  }
  if (count > 0) text += kAlphabet[(bits << (6 - count)) & 63];
  return text;
}

void add_base64_form(std::string text, Forms& forms) {
  if (text.size() < kShortestBase64) return;
  forms.push_back(text);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  forms.push_back(std::move(text));
}

// The pieces are of even length, and a short text stays whole.
void add_base64_pieces(std::string_view text, Forms& forms) {
  for (std::size_t left = (text.size() + kShortestBase64Piece) / kBase64PieceLength; left > 0; --left) {
    const std::string_view piece = text.substr(0, text.size() / left);
    add_base64_form(std::string(piece), forms);
    text.remove_prefix(piece.size());
  }
}

void add_base64_forms(std::string_view secret, Forms& forms) {
  // At each alignment, the characters whose bits all come from the secret.
  for (std::size_t before = 0; before < 3; ++before) {
    const std::string text = to_base64(std::string(before, '\0').append(secret));
    const std::size_t first = (before * 8 + 5) / 6;
    const std::size_t end = (before + secret.size()) * 8 / 6;
    add_base64_pieces(std::string_view(text).substr(first, end - first), forms);
  }

  // The padded end of the secret on its own.
  std::string alone = to_base64(secret);
  alone.append((4 - alone.size() % 4) % 4, '=');
  add_base64_form(alone.substr(alone.size() - std::min(alone.size(), kBase64PieceLength)), forms);
}

template <typename Predicate>
std::string percent_escape(std::string_view text, std::string_view digits, Predicate is_escaped) {
  std::string out;
  for (const char c : text) {
    if (is_escaped(c)) {
      append_hex(out += '%', static_cast<unsigned char>(c), 2, digits);
    } else {
      out += c;
    }
  }
  return out;
}

void add_percent_forms(std::string_view secret, Forms& forms) {
  // What RFC 3986, JavaScript, Python and HTML forms leave as it is.
  for (const std::string_view kept : {"-._~", "-._~!*'()", "-._~/", "-._~ ", "-._* "}) {
    const auto is_escaped = [&](char c) { return !is_letter_or_digit(c) && !kept.contains(c); };
    for (const std::string_view digits : {kUpperHex, kLowerHex}) {
      forms.push_back(percent_escape(secret, digits, is_escaped));
      std::ranges::replace(forms.back(), ' ', '+');
    }
  }
  // The value and the properties of a workflow command.
  for (const std::string_view escaped : {"%\r\n", "%\r\n:,"}) {
    forms.push_back(percent_escape(secret, kUpperHex, [&](char c) { return escaped.contains(c); }));
  }
}

// Takes one UTF-8 sequence. What comes of a malformed one does not matter, as no encoder prints it.
char32_t take_code_point(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = std::clamp<std::size_t>(std::countl_one(lead), 1, text.size());
  char32_t point = length == 1 ? lead : lead & (0x7FU >> length);
  for (const char c : text.substr(1, length - 1)) point = (point << 6) | (c & 0x3F);
  text.remove_prefix(length);
  return point;
}

void append_unicode_escape(std::string& out, char32_t point) {
  if (point > 0xFFFF) {
    append_unicode_escape(out, 0xD800 + (((point - 0x10000) >> 10) & 0x3FF));
    point = 0xDC00 + (point & 0x3FF);
  }
  append_hex(out += "\\u", point, 4, kLowerHex);
}

struct JsonStyle {
  bool ascii_only = false;
  bool escapes_slash = false;
  bool escapes_html = false;
};

std::string json_escape(std::string_view text, JsonStyle style) {
  constexpr std::string_view kSpecial = "\"\\\b\f\n\r\t/";
  constexpr std::string_view kLetters = "\"\\bfnrt/";
  std::string out;
  while (!text.empty()) {
    const char c = text.front();
    const bool is_html = c == '<' || c == '>' || c == '&';
    if (const auto at = kSpecial.find(c); at != std::string_view::npos && (c != '/' || style.escapes_slash)) {
      out += {'\\', kLetters[at]};
      text.remove_prefix(1);
    } else if (is_ascii(c) ? c < ' ' || (is_html && style.escapes_html) : style.ascii_only) {
      append_unicode_escape(out, take_code_point(text));
    } else {
      out += c;
      text.remove_prefix(1);
    }
  }
  return out;
}

// As `set -x` prints it between single quotes.
std::string shell_escape(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '\'') out += R"('\')";
    out += c;
  }
  return out;
}

void add_all_forms(std::string_view text, Forms& forms) {
  // As JavaScript, Python, PHP and Go write it.
  constexpr std::array<JsonStyle, 4> kJsonStyles{
      {{}, {.ascii_only = true}, {.ascii_only = true, .escapes_slash = true}, {.escapes_html = true}}};

  forms.emplace_back(text);
  add_base64_forms(text, forms);
  if (std::ranges::all_of(text, is_letter_or_digit)) return;
  add_percent_forms(text, forms);
  forms.push_back(shell_escape(text));
  for (const JsonStyle style : kJsonStyles) forms.push_back(json_escape(text, style));
}

// Braces and single letters are everywhere, while the padded end of a key can be short.
bool is_telling_line(std::string_view line) {
  const std::size_t letters = std::ranges::count_if(line, [](char c) { return is_letter_or_digit(c) || !is_ascii(c); });
  return letters >= kFewestLettersInLine || (letters > 0 && line.size() >= kShortestBase64 && line.ends_with('='));
}

// The trimmed pieces between separators; none if there is no separator.
std::vector<std::string_view> split_secret(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> pieces;
  if (!text.contains(separator)) return pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(trim_blanks(text.substr(start, end - start)));
    start = end + separator.size();
  }
  return pieces;
}

}  // namespace

std::string_view trim_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::vector<std::string> secret_forms(std::string_view secret) {
  secret = trim_blanks(secret);
  Forms forms;
  if (secret.empty()) return forms;

  add_all_forms(secret, forms);
  for (const std::string_view line : split_secret(secret, "\n")) {
    if (is_telling_line(line)) add_all_forms(line, forms);
  }
  // A key inside a JSON secret has its line breaks escaped, and is printed with real ones.
  for (const std::string_view line : split_secret(secret, "\\n")) {
    if (line.size() >= kShortestEscapedLine) forms.emplace_back(line);
  }

  std::ranges::sort(forms);
  forms.erase(std::ranges::unique(forms).begin(), forms.end());
  return forms;
}

}  // namespace troupe::keeper

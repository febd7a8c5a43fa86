#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "formats/expression/value.hpp"
#include "formats/text.hpp"

namespace troupe::formats {
namespace {

// Writes a Value directly: a JSON library would first copy it, shared parts and all, and could not stop at a limit.
class JsonWriter {
 public:
  JsonWriter(size_t max_bytes, bool pretty) : max_bytes_(max_bytes), pretty_(pretty) {}

  std::optional<std::string> text_of(const Value& value) && {
    write(value);
    if (is_full()) return std::nullopt;
    return std::move(text_);
  }

 private:
  bool is_full() const { return text_.size() > max_bytes_; }

  void write(const Value& value) {
    if (value.is_string()) return write_string(value.as_string());
    if (value.is_number()) return write_number(value.as_number());
    if (value.is_array()) return write_all('[', value.as_array(), ']');
    if (value.is_object()) return write_all('{', value.as_object(), '}');
    text_ += value.is_null() ? "null" : to_text(value);
  }

  void write(const Value::Object::Member& member) {
    write_string(member.first);
    text_ += pretty_ ? ": " : ":";
    write(member.second);
  }

  void write_all(char open, const auto& elements, char close) {
    text_ += open;
    ++depth_;
    std::string_view separator;
    for (const auto& element : elements) {
      if (is_full()) break;
      text_ += std::exchange(separator, ",");
      break_line();
      write(element);
    }
    --depth_;
    if (!elements.empty()) break_line();
    text_ += close;
  }

  void break_line() {
    if (pretty_) text_.append("\n").append(2 * depth_, ' ');
  }

  void write_number(double number) {
    if (!std::isfinite(number)) {
      text_ += "null";
    } else {
      text_ += number == 0 ? "0" : fmt::format("{}", number);
    }
  }

  void write_string(std::string_view string) {
    constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
    constexpr std::string_view kEscapes = "\"\\bfnrt";
    text_ += '"';
    for (const char byte : to_valid_utf8(string)) {
      if (static_cast<unsigned char>(byte) >= ' ' && byte != '"' && byte != '\\') {
        text_ += byte;
      } else if (const size_t index = kEscaped.find(byte); index != std::string_view::npos) {
        text_ += {'\\', kEscapes[index]};
      } else {
        text_ += fmt::format("\\u{:04x}", static_cast<int>(byte));
      }
    }
    text_ += '"';
  }

  size_t max_bytes_;
  bool pretty_;
  size_t depth_ = 0;
  std::string text_;
};

}  // namespace

std::optional<std::string> to_json_within(const Value& value, size_t max_bytes, bool pretty) {
  return JsonWriter(max_bytes, pretty).text_of(value);
}

std::string to_json(const Value& value, bool pretty) {
  return *to_json_within(value, std::numeric_limits<size_t>::max(), pretty);
}

}  // namespace troupe::formats

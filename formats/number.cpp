#include "formats/number.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdlib>

namespace troupe::formats {
namespace {

std::optional<double> parse_in_base(std::string_view digits, int base) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base);
  if (error != std::errc{} || end != digits.end()) return std::nullopt;
  return static_cast<double>(number);
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with("0x")) return parse_in_base(text.substr(2), 16);
  if (text.starts_with("0o")) return parse_in_base(text.substr(2), 8);

  // This leaves strtod only decimals: no words, hexadecimal or white space.
  if (text.empty() || text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  const double number = std::strtod(terminated.c_str(), &end);
  if (*end != '\0') return std::nullopt;
  return number;
}

std::string number_to_text(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  if (number == 0) return "0";
  return fmt::format("{:.15G}", number);
}

}  // namespace troupe::formats

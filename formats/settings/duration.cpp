#include "formats/settings/duration.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "formats/text.hpp"

namespace troupe::formats {
namespace {

using std::chrono::milliseconds;

struct TimeUnit {
  std::string_view symbol;
  milliseconds length;
};

constexpr auto kTimeUnits = std::to_array<TimeUnit>({
    {"d", std::chrono::days(1)},
    {"h", std::chrono::hours(1)},
    {"m", std::chrono::minutes(1)},
    {"s", std::chrono::seconds(1)},
    {"ms", milliseconds(1)},
});

std::string_view take_span_of(std::string_view& text, std::string_view characters) {
  const std::string_view span = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(span.size());
  return span;
}

}  // namespace

std::string describe_duration(milliseconds duration) {
  std::string text;
  for (const auto& [symbol, length] : kTimeUnits) {
    if (duration >= length) text.append(std::to_string(duration / length)).append(symbol);
    duration %= length;
  }
  return text.empty() ? "0s" : text;
}

std::expected<milliseconds, std::string> parse_duration(std::string_view text) {
  milliseconds total{0};
  if (text == "0") return total;
  std::string_view rest = text;
  const auto* unit = kTimeUnits.begin();
  do {
    const std::string_view digits = take_span_of(rest, "0123456789");
    unit = std::ranges::find(unit, kTimeUnits.end(), take_span_of(rest, "dhms"), &TimeUnit::symbol);
    if (digits.empty() || unit == kTimeUnits.end()) {
      return std::unexpected(in_quotes(text) + " is not a duration; write one as 250ms, 45s, 1h30m or 30d");
    }
    int64_t count = 0;
    const bool fits = std::from_chars(digits.begin(), digits.end(), count).ec == std::errc();
    if (!fits || count > (kMaxDuration - total) / unit->length) {
      return std::unexpected(in_quotes(text) + " is past the limit of 100 years");
    }
    total += count * unit->length;
    ++unit;
  } while (!rest.empty());
  return total;
}

}  // namespace troupe::formats

#include "formats/workflow/cron.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "formats/text.hpp"

namespace troupe::formats {
namespace {

struct CronField {
  std::string_view title;
  int min = 0;
  int max = 0;
  std::string_view names;  // Of the values from `min` on.
};

constexpr auto kCronFields = std::to_array<CronField>({
    {"minute", 0, 59},
    {"hour", 0, 23},
    {"day", 1, 31},
    {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
    {"weekday", 0, 6, "sun mon tue wed thu fri sat"},
});

std::optional<int> cron_value(std::string_view text, const CronField& field) {
  if (text.empty()) return std::nullopt;
  const auto names = split(field.names, ' ');
  if (const auto name = std::ranges::find(names, fold_case(text)); name != names.end()) {
    return field.min + static_cast<int>(name - names.begin());
  }
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || value < field.min || value > field.max) return std::nullopt;
  return value;
}

bool is_cron_range(std::string_view text, const CronField& field) {
  if (text == "*") return true;
  const auto ends = split(text, '-');
  const auto first = cron_value(ends.front(), field);
  const auto last = cron_value(ends.back(), field);
  return ends.size() <= 2 && first && last && *first <= *last;
}

bool is_cron_term(std::string_view text, const CronField& field) {
  const auto parts = split(text, '/');
  const bool step_fits = parts.size() == 1 || (parts.size() == 2 && cron_value(parts[1], {.min = 1, .max = field.max}));
  return step_fits && is_cron_range(parts[0], field);
}

}  // namespace

std::expected<void, std::string> check_cron(std::string_view text) {
  auto parts = split(text, ' ');
  std::erase(parts, "");
  if (parts.size() != kCronFields.size()) {
    return std::unexpected("a cron schedule has five fields: minute, hour, day, month and weekday");
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    const CronField& field = kCronFields.at(i);
    for (const std::string_view term : split(parts[i], ',')) {
      if (is_cron_term(term, field)) continue;
      return std::unexpected(fmt::format("{} is not a valid cron {}, which is from {} to {}", in_quotes(term),
                                         field.title, field.min, field.max));
    }
  }
  return {};
}

}  // namespace troupe::formats

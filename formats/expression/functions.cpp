#include "formats/expression/functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <optional>

#include "formats/expression/comparison.hpp"
#include "formats/spelling.hpp"
#include "formats/text.hpp"

namespace troupe::formats {
namespace {

using Returned = std::expected<Value, std::string>;

// Applies a test to the folded texts of two primitives.
Returned test_texts(const Call& call, bool (*test)(std::string_view whole, std::string_view part)) {
  if (!call.arguments[0].is_primitive() || !call.arguments[1].is_primitive()) return false;
  return test(fold_case(to_text(call.arguments[0])), fold_case(to_text(call.arguments[1])));
}

Returned call_starts_with(const Call& call) {
  return test_texts(call, [](std::string_view whole, std::string_view part) { return whole.starts_with(part); });
}

Returned call_ends_with(const Call& call) {
  return test_texts(call, [](std::string_view whole, std::string_view part) { return whole.ends_with(part); });
}

Returned call_contains(const Call& call) {
  if (call.arguments[0].is_array()) {
    return std::ranges::any_of(call.arguments[0].as_array(),
                               [&](const Value& item) { return equal_loosely(item, call.arguments[1]); });
  }
  // Unlike `find`, memmem takes linear time on any input.
  return test_texts(call, [](std::string_view whole, std::string_view part) {
    return ::memmem(whole.data(), whole.size(), part.data(), part.size()) != nullptr;
  });
}

// Removes `{N}` from the front of `rest` and returns N.
std::optional<size_t> take_placeholder(std::string_view& rest) {
  size_t index = 0;
  const auto [end, error] = std::from_chars(rest.begin() + 1, rest.end(), index);
  if (rest.front() != '{' || error != std::errc{} || end == rest.end() || *end != '}') return std::nullopt;
  rest = {end + 1, rest.end()};
  return index;
}

Returned call_format(const Call& call) {
  const std::string pattern = to_text(call.arguments[0]);
  const auto values = call.arguments.subspan(1);
  std::string text;
  for (std::string_view rest = pattern; !rest.empty() && text.size() <= call.max_bytes;) {
    if (rest.front() != '{' && rest.front() != '}') {
      text += rest.front();
      rest.remove_prefix(1);
    } else if (rest.starts_with("{{") || rest.starts_with("}}")) {
      text += rest.front();
      rest.remove_prefix(2);
    } else if (const auto index = take_placeholder(rest); !index) {
      return std::unexpected("the format string has a stray brace; write {{ or }} for a literal one");
    } else if (*index >= values.size()) {
      return std::unexpected(fmt::format("the format string has no argument for {{{}}}", *index));
    } else {
      text += to_text(values[*index]);
    }
  }
  return text;
}

Returned call_join(const Call& call) {
  const Value& items = call.arguments[0];
  if (!items.is_array()) return items.is_primitive() ? to_text(items) : "";

  const bool has_separator = call.arguments.size() > 1 && call.arguments[1].is_primitive();
  const std::string separator = has_separator ? to_text(call.arguments[1]) : ",";
  std::string text;
  std::string_view before;
  for (const Value& item : items.as_array()) {
    if (text.size() > call.max_bytes) break;
    text.append(std::exchange(before, separator)).append(to_text(item));
  }
  return text;
}

Returned call_to_json(const Call& call) {
  auto text = to_json_within(call.arguments[0], call.max_bytes, /*pretty=*/true);
  if (!text) return result_too_large();
  return std::move(*text);
}

Returned call_from_json(const Call& call) {
  const std::string text = to_text(call.arguments[0]);
  if (trimmed(text).empty()) return std::unexpected("fromJSON got empty text; check that its source is set");
  constexpr size_t kMaxJsonDepth = 200;
  return parse_json(text, kMaxJsonDepth);
}

Returned call_hash_files(const Call& call) {
  if (!call.scope.hash_files) return std::unexpected("hashFiles works only in the steps of a running job");
  std::vector<std::string> patterns;
  std::ranges::transform(call.arguments, std::back_inserter(patterns), to_text);
  auto digest = call.scope.hash_files(patterns);
  if (!digest) return std::unexpected("hashFiles failed: " + digest.error());
  return std::move(*digest);
}

template <bool Scope::* kStatus>
Returned call_status(const Call& call) {
  if (!call.arguments.empty()) return std::unexpected("status functions take no job names; test needs.<job>.result");
  return call.scope.*kStatus;
}

Returned call_always(const Call& /*call*/) { return true; }

constexpr size_t kMaxArguments = 255;

constexpr auto kFunctions = std::to_array<Function>({
    {"contains", 2, 2, call_contains},
    {"startsWith", 2, 2, call_starts_with},
    {"endsWith", 2, 2, call_ends_with},
    {"format", 1, kMaxArguments, call_format},
    {"join", 1, 2, call_join},
    {"toJSON", 1, 1, call_to_json},
    {"fromJSON", 1, 1, call_from_json},
    {"case", 3, kMaxArguments, nullptr},
    {"hashFiles", 1, kMaxArguments, call_hash_files, Function::Family::kFiles},
    {"success", 0, kMaxArguments, call_status<&Scope::success>, Function::Family::kStatus},
    {"failure", 0, kMaxArguments, call_status<&Scope::failure>, Function::Family::kStatus},
    {"cancelled", 0, 0, call_status<&Scope::cancelled>, Function::Family::kStatus},
    {"always", 0, 0, call_always, Function::Family::kStatus},
});

}  // namespace

std::unexpected<std::string> result_too_large() {
  return std::unexpected(fmt::format("the result is larger than the limit of {} MiB", kMaxResultBytes >> 20));
}

std::expected<const Function*, std::string> find_function(std::string_view name) {
  for (const Function& function : kFunctions) {
    if (equal_ignoring_case(function.name, name)) return &function;
  }
  std::array<std::string_view, kFunctions.size()> names;
  std::ranges::transform(kFunctions, names.begin(), &Function::name);
  return std::unexpected("unknown function " + in_quotes(name) + suggestion(name, names));
}

}  // namespace troupe::formats

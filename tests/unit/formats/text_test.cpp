#include "formats/text.hpp"

#include <doctest/doctest.h>

#include <array>
#include <random>

#include "formats/spelling.hpp"

namespace troupe::formats {
namespace {

TEST_CASE("case folds beyond ASCII, but never into it") {
  CHECK(fold_case("ÜBER-Σς") == "über-σσ");
  CHECK(equal_ignoring_case("Привет", "пРИВЕТ"));
  CHECK_FALSE(equal_ignoring_case("ı", "I"));
  CHECK_FALSE(equal_ignoring_case("İ", "i"));
}

TEST_CASE("bytes that are no character are replaced") {
  CHECK(to_valid_utf8("é\xFF!\xE2\x82") == "é\uFFFD!\uFFFD\uFFFD");
  CHECK(to_valid_utf8("\xED\xA0\x80") == "\uFFFD\uFFFD\uFFFD");
}

TEST_CASE("shortened text is valid and within its limit, whatever the bytes") {
  CHECK(shortened("ééééé", 8) == "éé…");
  CHECK(shortened("short", 5) == "short");
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 24, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const size_t limit = random() % 24;
    const std::string cut = shortened(to_valid_utf8(bytes), limit);
    REQUIRE(cut.size() <= limit);
    REQUIRE(to_valid_utf8(cut) == cut);
    REQUIRE(equal_ignoring_case(bytes, fold_case(bytes)));
  }
}

TEST_CASE("a slip gets the nearest name, and anything else the list") {
  constexpr auto kKnown = std::to_array<std::string_view>({"runs-on", "steps", "timeout-minutes"});
  CHECK(suggestion("runs_on", kKnown) == "; did you mean 'runs-on'?");
  CHECK(suggestion("setps", kKnown) == "; did you mean 'steps'?");
  CHECK(suggestion("timeout", kKnown) == "; did you mean 'timeout-minutes'?");
  CHECK(suggestion("image", kKnown) == "; expected one of: runs-on, steps, timeout-minutes");
}

}  // namespace
}  // namespace troupe::formats

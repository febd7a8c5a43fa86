#include <array>
#include <random>

#include "formats/text.hpp"
#include "workflows.hpp"

namespace troupe::formats {
namespace {

std::string result_of(std::string_view expression, const Scope& scope = {}) {
  const auto value = evaluate_expression(expression, scope);
  return value ? to_json(*value) : "error: " + value.error();
}

Value random_value(std::mt19937& random, int depth) {
  const auto kind = random() % (depth > 0 ? 6 : 4);
  if (kind == 0) return {};
  if (kind == 1) return random() % 2 == 0;
  if (kind == 2) return std::uniform_real_distribution(-1e18, 1e18)(random) / static_cast<double>(random());
  if (kind == 3) return std::string{static_cast<char>(random()), static_cast<char>(random() % 48)};

  Value::Array items;
  Value::Object members;
  for (auto count = random() % 4; count > 0; --count) {
    items.push_back(random_value(random, depth - 1));
    members.set("key " + std::to_string(count), items.back());
  }
  return kind == 4 ? Value(items) : Value(members);
}

TEST_CASE("an object keeps its order and ignores case, at any size") {
  Value::Object object;
  for (int i = 0; i < 100; ++i) {
    object.set("Key" + std::to_string(i), static_cast<double>(i));
    object.set("KEY0", "first");
    REQUIRE(object.size() == static_cast<size_t>(i + 1));
    REQUIRE(object.find("kEy" + std::to_string(i)) == &std::prev(object.end())->second);
    REQUIRE(object.find("absent") == nullptr);
  }
  CHECK(object.begin()->first == "Key0");
}

TEST_CASE("any value survives JSON") {
  std::mt19937 random(2);
  for (int round = 0; round < 1000; ++round) {
    const Value value = random_value(random, 3);
    const auto parsed = parse_json(to_json(value, round % 2 == 0));
    REQUIRE(parsed.has_value());
    REQUIRE(to_json(*parsed) == to_json(value));
  }
}

TEST_CASE("bad JSON is refused without being quoted") {
  CHECK(parse_json(std::string(100'000, '[')).error() == "JSON is nested deeper than 256 levels");
  CHECK_FALSE(parse_json("\"\xFF\"").has_value());
  CHECK_FALSE(parse_json("1 2").has_value());
  CHECK_FALSE(parse_json("{\"token\": \"hunter2").error().contains("hunter2"));
}

TEST_CASE("operators coerce loosely and yield their operands") {
  CHECK(result_of("'' || 0 || 'last'") == R"("last")");
  CHECK(result_of("1 && null && fromJSON('bad')") == "null");
  CHECK(result_of("' 0x10 ' == 16 && 'ABC' == 'abc' && null == false") == "true");
  CHECK(result_of("'a' < 1 || 'a' >= 1") == "false");
  CHECK(result_of("'it''s ''so'''") == R"("it's 'so'")");
  CHECK(result_of("\u00A0true\u00A0&&\n1\u00A0") == "1");
  CHECK(result_of("case(false, fromJSON('bad'), true, 2, 3)") == "2");
}

TEST_CASE("a filter selects from every item") {
  const Scope scope = scope_of(R"({"needs": {"a": {"result": "success"}, "b": {"result": "failure"}, "c": {}}})");
  CHECK(result_of("needs.*.result", scope) == R"(["success","failure"])");
  CHECK(result_of("contains(NEEDS[*]['Result'], 'FAILURE')", scope) == "true");
  CHECK(result_of("needs.missing.result", scope) == "null");
}

TEST_CASE("status functions and hashFiles ask the scope") {
  Scope scope{.success = false, .failure = true};
  CHECK(result_of("failure() && !success() && !cancelled() && always()", scope) == "true");
  CHECK(result_of("hashFiles('a')", scope) == "error: hashFiles works only in the steps of a running job");
  scope.hash_files = [](const std::vector<std::string>& patterns) { return patterns.at(0) + "+" + patterns.at(1); };
  CHECK(result_of("hashFiles('a', 2)", scope) == R"("a+2")");
}

TEST_CASE("a mistake in an expression is named") {
  CHECK(result_of("false && githb.sha", scope_of(R"({"github": {}})")) ==
        "error: unknown context 'githb'; did you mean 'github'?");
  CHECK(result_of("startWith('a', 'b')") == "error: unknown function 'startWith'; did you mean 'startsWith'?");
  CHECK(result_of("\"a\"") == "error: unexpected '\"a\"'; strings take single quotes");
  CHECK(result_of("(1") == "error: unexpected end");
  CHECK(result_of(std::string(10'000, '(')) == "error: nested deeper than 50 levels");
}

TEST_CASE("a result that multiplies is refused") {
  std::string formats = "'0123456789'";
  std::string quotings = "'\"'";
  for (int level = 0; level < 40; ++level) {
    formats.insert(0, "format('{0}{0}{0}{0}', ").append(")");
    quotings.insert(0, "toJSON(").append(")");
  }
  CHECK(result_of(formats) == "error: the result is larger than the limit of 10 MiB");
  CHECK(result_of(quotings) == "error: the result is larger than the limit of 10 MiB");
}

TEST_CASE("any sequence of tokens gives a value or a readable error") {
  constexpr std::array kPieces{
      "(",     ")", "[", "]", ",", ".",   "*",    "!",    "==",      "<=",    "&&",        "||",      "'",
      "'{0}'", "1", "-", " ", "a", "a.b", "null", "\xFF", "format(", "join(", "fromJSON(", "toJSON(", "case("};
  Scope scope = scope_of(R"({"a": {"b": [1, {"b": 2}]}})");
  std::mt19937 random(3);
  int values = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text;
    for (auto count = 1 + random() % 7; count > 0; --count) text += kPieces.at(random() % kPieces.size());
    const std::string result = result_of(text, scope);
    REQUIRE(to_valid_utf8(result) == result);
    values += result.starts_with("error") ? 0 : 1;
  }
  CHECK(values > 100);
}

}  // namespace
}  // namespace troupe::formats

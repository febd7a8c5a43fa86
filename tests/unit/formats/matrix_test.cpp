#include "formats/workflow/matrix.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "formats/workflow/evaluate.hpp"
#include "workflows.hpp"

namespace troupe::formats {
namespace {

using Texts = std::vector<std::string>;

v1::Strategy strategy_with(const std::string& matrix, const Scope& scope = {}) {
  const auto strategy = evaluate_strategy(job_with("strategy: {matrix: " + matrix + "}").strategy(), scope);
  REQUIRE((strategy ? "" : strategy.error().message) == "");
  return *strategy;
}

std::vector<Leg> all_legs(const v1::Strategy& strategy, size_t page_size = 2) {
  std::vector<Leg> legs;
  for (LegPage page; legs.size() < strategy.total();) {
    page = expand_matrix(strategy, page.cursor, page_size);
    REQUIRE((!page.legs.empty() && page.legs.size() <= page_size));
    std::ranges::move(page.legs, std::back_inserter(legs));
  }
  REQUIRE(legs.size() == strategy.total());
  return legs;
}

// Each leg as its suffix and its values, without quotes.
Texts described_legs(const std::string& matrix, const Scope& scope = {}) {
  Texts texts;
  for (const Leg& leg : all_legs(strategy_with(matrix, scope))) {
    std::erase(texts.emplace_back(leg.suffix + to_json(leg.matrix)), '"');
  }
  return texts;
}

std::string matrix_errors(const std::string& matrix) {
  return errors_in(with_setting("strategy: {matrix: " + matrix + "}"));
}

std::string numbers_below(int count) {
  std::string list = "[0";
  for (int number = 1; number < count; ++number) list += ", " + std::to_string(number);
  return list + "]";
}

TEST_CASE("a matrix is the product, less exclude, plus include") {
  CHECK(described_legs("{os: [a, b], v: [1, 2], exclude: [{os: B, v: '2'}], include: [{tag: x}, {v: 2, tag: y}, "
                       "{tag: z, os: b, v: 2}]}") == Texts{"(a, 1){os:a,v:1,tag:x}", "(a, 2){os:a,v:2,tag:y}",
                                                           "(b, 1){os:b,v:1,tag:x}", "(b, 2, z){os:b,v:2,tag:z}"});
}

TEST_CASE("includes alone make one leg each") {
  CHECK(described_legs("{include: [{a: 1}, {a: 1, b: null}]}") == Texts{"(1){a:1}", "(1){a:1,b:null}"});
}

TEST_CASE("exclude matches part of a nested value") {
  CHECK(described_legs("{cc: [{name: gcc, v: 12}, {name: clang, v: 19}], exclude: [{cc: {name: gcc}}]}") ==
        Texts{"(clang, 19){cc:{name:clang,v:19}}"});
}

TEST_CASE("with every combination excluded the job runs once, without a matrix") {
  CHECK(described_legs("{a: [1], exclude: [{a: 1}]}") == Texts{"null"});
}

TEST_CASE("a matrix may come from JSON") {
  const Scope scope = scope_of(R"({"vars": {"matrix": "{\"a\": [1, 2]}", "none": "[]"}})");
  CHECK(described_legs("'${{ fromJSON(vars.matrix) }}'", scope) == Texts{"(1){a:1}", "(2){a:2}"});
  const auto empty =
      evaluate_strategy(job_with("strategy: {matrix: {a: '${{ fromJSON(vars.none) }}'}}").strategy(), scope);
  CHECK(listed({empty.error()}).starts_with("5:28: the matrix key 'a' has no values"));
}

TEST_CASE("fail-fast is on unless turned off") {
  CHECK(strategy_with("{a: [1]}").fail_fast());
  const auto strategy = evaluate_strategy(job_with("strategy: {fail-fast: false, max-parallel: 3}").strategy(), {});
  CHECK_FALSE(strategy.value().fail_fast());
  CHECK(strategy->max_parallel() == 3);
}

TEST_CASE("a literal matrix is checked with its file") {
  CHECK(matrix_errors("{}").starts_with("5:24: a matrix needs at least one list"));
  CHECK(matrix_errors("{a: 1}") == "5:28: expected a list in 'a', but found '1'");
  CHECK(matrix_errors("{os: [a], exclude: [{so: a}]}") == "5:43: the matrix has no key 'so'; did you mean 'os'?");

  std::string vast = "{k: &ten " + numbers_below(10);
  for (int key = 0; key < 40; ++key) vast += ", k" + std::to_string(key) + ": *ten";
  CHECK(matrix_errors(vast + "}").contains("the matrix is past the limit of 250000 jobs"));
}

TEST_CASE("100,000 legs come in pages from a small strategy") {
  const v1::Strategy strategy = strategy_with("{a: " + numbers_below(100) + ", b: " + numbers_below(1000) + "}");
  CHECK(strategy.ByteSizeLong() < 10'000);
  const std::vector<Leg> legs = all_legs(strategy, 500);
  CHECK(legs.size() == 100'000);
  CHECK(legs.back().suffix == "(99, 999)");
}

using Members = std::map<char, unsigned>;

// The rule, written the plain way, for the vectors a, b and c with the values 0 to 2.
std::vector<Members> plainly_expanded(const std::vector<Members>& excludes, const std::vector<Members>& includes) {
  const auto matches = [](const Members& filter, const Members& leg) {
    return std::ranges::all_of(filter,
                               [&](const auto& pair) { return pair.first > 'c' || leg.at(pair.first) == pair.second; });
  };
  std::vector<Members> legs;
  for (unsigned i = 0; i < 27; ++i) {
    const Members leg{{'a', i / 9}, {'b', i / 3 % 3}, {'c', i % 3}};
    if (std::ranges::none_of(excludes, [&](const Members& filter) { return matches(filter, leg); }))
      legs.push_back(leg);
  }
  const size_t original = legs.size();
  for (const Members& include : includes) {
    bool extended = false;
    for (Members& leg : std::span(legs).first(original)) {
      if (!matches(include, leg)) continue;
      for (const auto& [key, value] : include) leg[key] = value;
      extended = true;
    }
    if (!extended) legs.push_back(include);
  }
  if (legs.empty()) legs.emplace_back();
  return legs;
}

std::vector<Members> random_filters(std::mt19937& random, unsigned keys, std::string& yaml) {
  std::vector<Members> filters(random() % 5);
  for (Members& filter : filters) {
    for (auto count = 1 + random() % 3; count > 0; --count)
      filter[static_cast<char>('a' + random() % keys)] = random() % 4;
    yaml += "{";
    for (const auto& [key, value] : filter) yaml += key + (": " + std::to_string(value)) + ", ";
    yaml += "}, ";
  }
  return filters;
}

TEST_CASE("paged expansion agrees with the plain rule") {
  std::mt19937 random(5);
  for (int round = 0; round < 500; ++round) {
    std::string yaml = "{a: &v [0, 1, 2], b: *v, c: *v, exclude: [";
    const auto excludes = random_filters(random, 3, yaml);
    const auto includes = random_filters(random, 5, yaml += "], include: [");
    yaml += "]}";
    INFO(yaml);

    std::vector<Members> expanded;
    for (const Leg& leg : all_legs(strategy_with(yaml), 1 + random() % 30)) {
      Members& members = expanded.emplace_back();
      if (leg.matrix.is_null()) continue;
      for (const auto& [key, value] : leg.matrix.as_object())
        members[key[0]] = static_cast<unsigned>(value.as_number());
    }
    REQUIRE(expanded == plainly_expanded(excludes, includes));
  }
}

}  // namespace
}  // namespace troupe::formats

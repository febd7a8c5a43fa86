#include "formats/workflow/environment_file.hpp"

#include <doctest/doctest.h>

#include <random>

namespace troupe::formats {
namespace {

using Assignments = std::vector<std::pair<std::string, std::string>>;

TEST_CASE("an environment file has assignments and blocks") {
  CHECK(parse_environment_file("A=1=2<<3\n\nB<<E=F\nx\n\n E=F\nE=F\nC<<E\nE\nD=").value() ==
        Assignments{{"A", "1=2<<3"}, {"B", "x\n\n E=F"}, {"C", ""}, {"D", ""}});
}

TEST_CASE("a bad environment file is refused by line, without being quoted") {
  CHECK(parse_environment_file("A=1\nhunter2").error() == "line 2 is neither NAME=value nor NAME<<DELIMITER");
  CHECK(parse_environment_file("A<<E\nvalueE\n").error() ==
        "the delimiter of line 1 never appears on a line of its own");
  CHECK_FALSE(parse_environment_file("=1").has_value());
  CHECK_FALSE(parse_environment_file("A<<\n\n").has_value());
}

TEST_CASE("a block carries any bytes") {
  constexpr std::string_view kBytes = "\n\r=<E \xFF";
  std::mt19937 random(6);
  for (int round = 0; round < 1000; ++round) {
    std::string value(random() % 10, ' ');
    for (char& byte : value) byte = kBytes[random() % kBytes.size()];
    REQUIRE(parse_environment_file("A<<END\n" + value + "\nEND\n").value() == Assignments{{"A", value}});
  }
}

TEST_CASE("a path file has one directory to a line") {
  CHECK(parse_path_file("/a b\r\n\n/c") == std::vector<std::string>{"/a b", "/c"});
}

}  // namespace
}  // namespace troupe::formats

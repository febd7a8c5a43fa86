#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace troupe::cli {

// A directory that is removed with all that it holds.
class Scratch {
 public:
  Scratch() {
    std::string name = std::filesystem::temp_directory_path() / "troupe-cli-test-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    remove_all(path_, ignored);
  }

  std::string operator/(const char* name) const { return path_ / name; }
  auto size() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

 private:
  std::filesystem::path path_;
};

}  // namespace troupe::cli

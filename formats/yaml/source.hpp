#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/diagnostic.hpp"

namespace troupe::formats::yaml {

// Finds lines in a text, which must outlive it. Made only to word an error, as it indexes the whole text.
class SourceLines {
 public:
  explicit SourceLines(std::string_view text);

  // Without its line break; empty if there is no such line.
  std::string_view line(size_t number) const;

  Diagnostic diagnostic_at(size_t offset, std::string message) const;

 private:
  std::string_view text_;
  std::vector<uint32_t> starts_;
};

}  // namespace troupe::formats::yaml

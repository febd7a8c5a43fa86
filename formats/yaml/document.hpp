#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <string_view>

#include "formats/diagnostic.hpp"
#include "formats/yaml/node.hpp"

namespace troupe::formats::yaml {

// Each limit counts an alias as all that it stands for, so a reader may walk the tree freely.
inline constexpr size_t kMaxDepth = 30;  // A level becomes three Protobuf messages, whose parser stops at 100.
inline constexpr size_t kMaxValues = 5'000'000;
inline constexpr size_t kMaxTextBytes = size_t{64} << 20;

// One YAML document with the position of every value. It keeps no reference to its text.
class Document {
 public:
  // Reads UTF-8, or UTF-16 that starts with a byte order mark. Stops at the first error. An empty text is null.
  static Checked<Document> parse(std::string_view text);

  const Node& root() const { return root_; }

 private:
  std::unique_ptr<std::pmr::monotonic_buffer_resource> memory_;
  Node root_;
};

}  // namespace troupe::formats::yaml

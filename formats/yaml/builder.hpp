#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/diagnostic.hpp"
#include "formats/yaml/node.hpp"

namespace troupe::formats::yaml {

// Assembles nodes from a parser's events, and enforces the limits of a Document as they come.
class Builder {
 public:
  // Where a value starts, and its anchor or nothing.
  struct Start {
    uint32_t line = 1;
    uint32_t column = 1;
    std::string_view anchor;
  };

  // `memory` holds the parts of all nodes.
  explicit Builder(std::pmr::memory_resource& memory) : memory_(memory) {}

  Checked<void> add_scalar(const Start& start, Node::Kind kind, std::string_view text);
  Checked<void> add_alias(const Start& start, std::string_view anchor);
  Checked<void> open(const Start& start, Node::Kind kind);
  Checked<void> close();

  // Null until the first value is complete.
  Node root() const { return pending_.empty() ? Node() : pending_.front(); }

 private:
  // The size of a value with its aliases expanded.
  struct Extent {
    size_t values = 0;
    size_t text_bytes = 0;
    size_t depth = 0;
  };
  struct Anchored {
    Node node;
    Extent extent;
  };
  struct OpenCollection {
    Node node;
    std::string anchor;
    size_t first_child = 0;  // In pending_.
    Extent before;           // total_ when it was opened.
    size_t child_depth = 0;
  };

  static Node node_at(const Start& start, Node::Kind kind);
  template <class Part>
  Part* allocate_parts(Node& node, size_t count);
  Checked<void> count(const Node& node, const Extent& extent);
  Checked<void> attach(const Node& node, const Extent& extent, std::string_view anchor);

  std::pmr::memory_resource& memory_;
  std::vector<Node> pending_;  // The children of all open collections.
  std::vector<OpenCollection> open_;
  std::unordered_map<std::string, Anchored> anchors_;
  Extent total_;
};

}  // namespace troupe::formats::yaml

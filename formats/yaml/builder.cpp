#include "formats/yaml/builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "formats/text.hpp"
#include "formats/yaml/document.hpp"

namespace troupe::formats::yaml {

Node Builder::node_at(const Start& start, Node::Kind kind) {
  Node node;
  node.kind_ = kind;
  node.line_ = start.line;
  node.column_ = start.column;
  return node;
}

template <class Part>
Part* Builder::allocate_parts(Node& node, size_t count) {
  Part* parts = std::pmr::polymorphic_allocator<Part>(&memory_).allocate(count);
  node.parts_ = parts;
  node.size_ = static_cast<uint32_t>(count);
  return parts;
}

Checked<void> Builder::add_scalar(const Start& start, Node::Kind kind, std::string_view text) {
  Node node = node_at(start, kind);
  const Extent extent{.values = 1, .text_bytes = text.size()};
  if (auto counted = count(node, extent); !counted) return counted;
  std::ranges::copy(text, allocate_parts<char>(node, text.size()));
  return attach(node, extent, start.anchor);
}

Checked<void> Builder::add_alias(const Start& start, std::string_view anchor) {
  const auto found = anchors_.find(std::string(anchor));
  if (found == anchors_.end()) {
    return std::unexpected(
        Diagnostic{start.line, start.column,
                   "no anchor " + in_quotes(anchor) + " ends before this alias; quote a value that starts with '*'"});
  }
  auto [node, extent] = found->second;
  node.line_ = start.line;
  node.column_ = start.column;
  if (auto counted = count(node, extent); !counted) return counted;
  return attach(node, extent, {});
}

Checked<void> Builder::open(const Start& start, Node::Kind kind) {
  OpenCollection collection{node_at(start, kind), std::string(start.anchor), pending_.size(), total_};
  if (auto counted = count(collection.node, {.values = 1, .depth = 1}); !counted) return counted;
  open_.push_back(std::move(collection));
  return {};
}

Checked<void> Builder::close() {
  OpenCollection collection = std::move(open_.back());
  open_.pop_back();

  const auto children = std::span(pending_).subspan(collection.first_child);
  if (collection.node.is_sequence()) {
    std::uninitialized_copy(children.begin(), children.end(), allocate_parts<Node>(collection.node, children.size()));
  } else {
    auto* entries = allocate_parts<Entry>(collection.node, children.size() / 2);
    for (size_t i = 0; i < children.size(); i += 2) std::construct_at(entries++, Entry{children[i], children[i + 1]});
  }
  pending_.resize(collection.first_child);

  const Extent extent{.values = total_.values - collection.before.values,
                      .text_bytes = total_.text_bytes - collection.before.text_bytes,
                      .depth = collection.child_depth + 1};
  return attach(collection.node, extent, collection.anchor);
}

Checked<void> Builder::count(const Node& node, const Extent& extent) {
  total_.values += extent.values;
  total_.text_bytes += extent.text_bytes;
  if (open_.size() + extent.depth > kMaxDepth) {
    return std::unexpected(node.diagnostic(fmt::format("nested deeper than the limit of {} levels", kMaxDepth)));
  }
  if (total_.values > kMaxValues || total_.text_bytes > kMaxTextBytes) {
    return std::unexpected(node.diagnostic(
        fmt::format("with its aliases expanded, the file is past the limit of {} values or {} MiB of text", kMaxValues,
                    kMaxTextBytes >> 20)));
  }
  return {};
}

Checked<void> Builder::attach(const Node& node, const Extent& extent, std::string_view anchor) {
  if (!open_.empty()) {
    OpenCollection& parent = open_.back();
    const bool is_key = parent.node.is_mapping() && (pending_.size() - parent.first_child) % 2 == 0;
    if (is_key && !node.is_scalar()) {
      return std::unexpected(node.diagnostic("a key must be text; quote a value that starts with '{' or '['"));
    }
    parent.child_depth = std::max(parent.child_depth, extent.depth);
  }
  if (!anchor.empty()) anchors_.insert_or_assign(std::string(anchor), Anchored{node, extent});
  pending_.push_back(node);
  return {};
}

}  // namespace troupe::formats::yaml

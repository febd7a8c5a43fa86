#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::keeper {

// The bytes [start, end) of a stream.
struct Span {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

// Appends `span`, which ends no earlier than any of `spans`, joining it with those that it overlaps or touches.
template <typename Spans>
void push_span(Spans& spans, Span span) {
  for (; !spans.empty() && spans.back().end >= span.start; spans.pop_back()) {
    span.start = std::min(span.start, spans.back().start);
  }
  spans.push_back(span);
}

// Finds a fixed set of patterns in a stream: Aho-Corasick, behind a filter that skips the places where none begins.
class Automaton {
 public:
  using State = std::uint32_t;
  static constexpr State kStart = 0;

  // There is at least one pattern, and none is empty.
  explicit Automaton(std::vector<std::string> patterns);

  // Reads `text`, which is at `offset` in its stream, and pushes what matches onto `found`.
  State scan(State state, std::string_view text, std::uint64_t offset, std::vector<Span>& found) const;

  // How many of the last bytes read may be the beginning of a match.
  std::size_t depth(State state) const { return nodes_[state].depth; }

  std::size_t size() const { return nodes_.size(); }
  std::vector<std::string> release_patterns() && { return std::move(patterns_); }

 private:
  struct Node {
    State first_child = 0;  // Nodes are in breadth-first order, so the children end where the next node's begin.
    State fallback = kStart;
    std::uint32_t depth = 0;
    std::uint32_t match_length = 0;  // Of the longest pattern that ends here.
  };

  void build_trie();
  void link_fallbacks();
  void build_filter();
  State step(State state, char byte) const;
  std::size_t filter_slot(std::uint32_t word) const;
  std::size_t next_candidate(std::string_view text, std::size_t from) const;

  std::vector<std::string> patterns_;
  std::vector<Node> nodes_;  // The last one only marks the end of the children.
  std::string labels_;       // The byte that leads to each node.

  // One bit for each hash of the first `prefix_bytes_` bytes of a pattern.
  std::vector<std::uint64_t> filter_;
  std::size_t prefix_bytes_ = 0;
  std::uint32_t prefix_mask_ = 0;
  int filter_shift_ = 0;
};

}  // namespace troupe::keeper

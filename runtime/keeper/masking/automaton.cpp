#include "runtime/keeper/masking/automaton.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <queue>

namespace troupe::keeper {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint32_t);
constexpr std::size_t kFilterBitsPerPattern = 256;
constexpr std::size_t kMaxFilterBits = std::size_t{1} << 22;

std::uint32_t load_word(const char* bytes, std::size_t count = kWordBytes) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes, count);
  return word;
}

}  // namespace

Automaton::Automaton(std::vector<std::string> patterns) : patterns_(std::move(patterns)) {
  std::ranges::sort(patterns_);
  patterns_.erase(std::ranges::unique(patterns_).begin(), patterns_.end());
  build_trie();
  link_fallbacks();
  build_filter();
}

void Automaton::build_trie() {
  // The patterns that pass through a node are neighbours in sorted order.
  struct Range {
    std::size_t first;
    std::size_t end;
  };
  std::queue<Range> ranges({{0, patterns_.size()}});
  nodes_.emplace_back();
  labels_.push_back('\0');

  for (State node = kStart; !ranges.empty(); ++node, ranges.pop()) {
    auto [first, end] = ranges.front();
    const std::uint32_t depth = nodes_[node].depth;
    nodes_[node].first_child = nodes_.size();
    if (patterns_[first].size() == depth) {
      nodes_[node].match_length = depth;
      ++first;
    }
    while (first < end) {
      const char label = patterns_[first][depth];
      std::size_t next = first + 1;
      while (next < end && patterns_[next][depth] == label) ++next;
      nodes_.push_back({.depth = depth + 1});
      labels_.push_back(label);
      ranges.push({first, next});
      first = next;
    }
  }
  nodes_.push_back({.first_child = static_cast<State>(nodes_.size())});
  nodes_.shrink_to_fit();
}

void Automaton::link_fallbacks() {
  for (State parent = kStart + 1; parent + 1 < nodes_.size(); ++parent) {
    for (State child = nodes_[parent].first_child; child < nodes_[parent + 1].first_child; ++child) {
      Node& node = nodes_[child];
      node.fallback = step(nodes_[parent].fallback, labels_[child]);
      node.match_length = std::max(node.match_length, nodes_[node.fallback].match_length);
    }
  }
}

void Automaton::build_filter() {
  prefix_bytes_ = kWordBytes;
  for (const std::string& pattern : patterns_) prefix_bytes_ = std::min(prefix_bytes_, pattern.size());
  prefix_mask_ = load_word("\xFF\xFF\xFF\xFF", prefix_bytes_);

  const std::size_t bits = std::min(std::bit_ceil(patterns_.size() * kFilterBitsPerPattern), kMaxFilterBits);
  filter_shift_ = 32 - std::countr_zero(bits);
  filter_.resize(bits / 64);
  for (const std::string& pattern : patterns_) {
    const std::size_t slot = filter_slot(load_word(pattern.data(), prefix_bytes_));
    filter_[slot / 64] |= std::uint64_t{1} << (slot % 64);
  }
}

std::size_t Automaton::filter_slot(std::uint32_t word) const {
  return ((word & prefix_mask_) * 0x9E3779B1U) >> filter_shift_;
}

// The last few bytes are too few to rule out, so they are all candidates.
std::size_t Automaton::next_candidate(std::string_view text, std::size_t from) const {
  for (; from + kWordBytes <= text.size(); ++from) {
    const std::size_t slot = filter_slot(load_word(text.data() + from));
    if ((filter_[slot / 64] >> (slot % 64) & 1) != 0) break;
  }
  return from;
}

Automaton::State Automaton::step(State state, char byte) const {
  while (true) {
    const State first = nodes_[state].first_child;
    const std::string_view children(labels_.data() + first, nodes_[state + 1].first_child - first);
    if (children.size() == 1) {
      if (children.front() == byte) return first;
    } else if (const std::size_t at = children.find(byte); at != std::string_view::npos) {
      return first + at;
    }
    if (state == kStart) return kStart;
    state = nodes_[state].fallback;
  }
}

Automaton::State Automaton::scan(State state, std::string_view text, std::uint64_t offset,
                                 std::vector<Span>& found) const {
  std::size_t candidate = 0;
  for (std::size_t at = 0; at < text.size();) {
    // A partial match shorter than the filter's prefix goes back to the filter, unless the filter just passed it.
    const std::size_t partial = depth(state);
    if (partial < prefix_bytes_ && at > candidate + partial) {
      at = candidate = next_candidate(text, at - partial);
      state = kStart;
    }
    state = step(state, text[at++]);
    if (const std::uint32_t length = nodes_[state].match_length; length > 0) {
      push_span(found, {offset + at - length, offset + at});
    }
  }
  return state;
}

}  // namespace troupe::keeper

#include "runtime/keeper/masking/mask_stream.hpp"

#include <algorithm>

namespace troupe::keeper {
namespace {

// Bounds the matches in memory, and keeps the text in cache from one automaton to the next.
constexpr std::size_t kScanBytes = 32 << 10;

}  // namespace

void MaskStream::feed(std::string_view input, std::string& out) {
  if (secrets_seen_ != secrets_->secrets().size()) rescan_for_new_secrets();
  while (!input.empty()) {
    const std::string_view piece = input.substr(0, kScanBytes);
    scan(piece, fed_);
    release(fed_ + piece.size() - depth_, piece, out);
    remember_tail(piece);
    input.remove_prefix(piece.size());
  }
}

void MaskStream::flush(std::string& out) { release(fed_, {}, out); }

void MaskStream::scan(std::string_view text, std::uint64_t offset) {
  std::vector<Span> found;
  depth_ = 0;
  for (std::size_t i = 0; i < states_.size(); ++i) {
    const Automaton& automaton = secrets_->automata()[i];
    std::vector<Span> more;
    states_[i] = automaton.scan(states_[i], text, offset, more);
    depth_ = std::max(depth_, automaton.depth(states_[i]));
    const auto middle = found.insert(found.end(), more.begin(), more.end());
    std::ranges::inplace_merge(found, middle, {}, &Span::end);
  }
  for (const Span span : found) push_span(spans_, span);
}

// New secrets rebuild the automata, so the states are found again from the bytes that led to them.
void MaskStream::rescan_for_new_secrets() {
  secrets_seen_ = secrets_->secrets().size();
  states_.assign(secrets_->automata().size(), Automaton::kStart);
  spans_.clear();
  scan(std::string_view(tail_).substr(tail_.size() - depth_), fed_ - depth_);
  spans_.remove_if([this](Span span) { return span.end <= released_; });
}

// No match that is still to be found starts before `until`.
void MaskStream::release(std::uint64_t until, std::string_view input, std::string& out) {
  for (; !spans_.empty() && spans_.front().start <= until; spans_.pop_front()) {
    const Span span = spans_.front();
    copy(span.start, input, out);
    if (!last_mask_end_ || span.start > *last_mask_end_) out += "***";
    released_ = std::max(released_, span.end);
    last_mask_end_ = released_;
  }
  copy(until, input, out);
}

void MaskStream::copy(std::uint64_t until, std::string_view input, std::string& out) {
  if (const std::uint64_t end = std::min(until, fed_); released_ < end) {
    out.append(tail_, tail_.size() - (fed_ - released_), end - released_);
    released_ = end;
  }
  if (released_ < until) {
    out.append(input.substr(released_ - fed_, until - released_));
    released_ = until;
  }
}

void MaskStream::remember_tail(std::string_view input) {
  fed_ += input.size();
  if (depth_ <= input.size()) {
    tail_.assign(input.substr(input.size() - depth_));
    return;
  }
  tail_.append(input);
  // Trimming only once half is stale keeps byte-by-byte input linear.
  if (tail_.size() > 2 * depth_) tail_.erase(0, tail_.size() - depth_);
}

std::string mask_text(const SecretSet& secrets, std::string_view text) {
  std::string out;
  MaskStream stream(secrets);
  stream.feed(text, out);
  stream.flush(out);
  return out;
}

}  // namespace troupe::keeper

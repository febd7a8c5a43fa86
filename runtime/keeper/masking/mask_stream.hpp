#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/keeper/masking/secret_set.hpp"

namespace troupe::keeper {

// Masks one stream of bytes. The secrets outlive it, and may grow between calls.
class MaskStream {
 public:
  explicit MaskStream(const SecretSet& secrets) : secrets_(&secrets) {}

  // Appends `input` to `out`, masked, apart from an end that may begin a secret.
  void feed(std::string_view input, std::string& out);

  // Appends what is held back. Should the stream go on to complete a secret, the rest of that is still masked.
  void flush(std::string& out);

 private:
  void scan(std::string_view text, std::uint64_t offset);
  void rescan_for_new_secrets();
  void release(std::uint64_t until, std::string_view input, std::string& out);
  void copy(std::uint64_t until, std::string_view input, std::string& out);
  void remember_tail(std::string_view input);

  const SecretSet* secrets_;
  std::size_t secrets_seen_ = 0;
  std::vector<Automaton::State> states_;  // One for each automaton.
  std::size_t depth_ = 0;                 // How many of the last bytes may begin a secret.

  // Offsets in the stream. During `feed`, the input follows `tail_` at `fed_`.
  std::uint64_t fed_ = 0;
  std::uint64_t released_ = 0;
  std::optional<std::uint64_t> last_mask_end_;
  std::string tail_;       // At least the last `depth_` bytes.
  std::list<Span> spans_;  // Matches not yet released, in order and apart.
};

std::string mask_text(const SecretSet& secrets, std::string_view text);

}  // namespace troupe::keeper

#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/keeper/masking/automaton.hpp"

namespace troupe::keeper {

// The secrets to mask, ready to be searched for by any number of streams.
//
// An automaton cannot grow, so there are a few, each several times the size of the next. A new secret rebuilds only
// the smallest, which keeps the cost of adding n secrets at O(n log n).
class SecretSet {
 public:
  // Ignores a blank secret. Refuses one that takes the length of all forms of all secrets, to which memory is
  // proportional, past the limit.
  bool add(std::string_view secret, std::size_t max_form_bytes = SIZE_MAX);

  bool empty() const { return secrets_.empty(); }
  const std::set<std::string, std::less<>>& secrets() const { return secrets_; }
  std::span<const Automaton> automata() const { return automata_; }

 private:
  std::set<std::string, std::less<>> secrets_;
  std::vector<Automaton> automata_;
  std::size_t form_bytes_ = 0;
};

}  // namespace troupe::keeper

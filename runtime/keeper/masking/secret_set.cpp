#include "runtime/keeper/masking/secret_set.hpp"

#include <algorithm>
#include <iterator>

#include "runtime/keeper/masking/secret_forms.hpp"

namespace troupe::keeper {
namespace {

// Each automaton is one more pass over the output, so rebuilding is preferred to having many.
constexpr std::size_t kAutomatonSizeRatio = 8;

}  // namespace

bool SecretSet::add(std::string_view secret, std::size_t max_form_bytes) {
  secret = trim_blanks(secret);
  if (secret.empty() || secrets_.contains(secret)) return true;

  std::vector<std::string> patterns = secret_forms(secret);
  std::size_t size = 0;
  for (const std::string& pattern : patterns) size += pattern.size();
  if (form_bytes_ + size > max_form_bytes) return false;
  form_bytes_ += size;
  secrets_.emplace(secret);

  for (; !automata_.empty() && automata_.back().size() < size * kAutomatonSizeRatio; automata_.pop_back()) {
    size += automata_.back().size();
    std::vector<std::string> absorbed = std::move(automata_.back()).release_patterns();
    std::ranges::move(absorbed, std::back_inserter(patterns));
  }
  automata_.emplace_back(std::move(patterns));
  return true;
}

}  // namespace troupe::keeper

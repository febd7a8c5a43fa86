#include "cli/view/words.hpp"

#include <algorithm>

#include "formats/text.hpp"

namespace troupe::cli {
namespace {

std::string as_word(std::string_view name, std::string_view prefix = {}) {
  if (name.empty()) return "unknown";
  std::string word = formats::fold_case(name.substr(prefix.size()));
  std::ranges::replace(word, '_', '-');
  return word;
}

}  // namespace

std::string word_of(v1::Role role) { return as_word(v1::Role_Name(role), "ROLE_"); }

std::string word_of(v1::NodeOutcome outcome) { return as_word(v1::NodeOutcome_Name(outcome), "NODE_OUTCOME_"); }

std::string word_of(v1::RemovePeerResponse::Outcome outcome) {
  return as_word(v1::RemovePeerResponse::Outcome_Name(outcome));
}

std::string word_of(v1::ClusterStatus::Journal journal) { return as_word(v1::ClusterStatus::Journal_Name(journal)); }

}  // namespace troupe::cli

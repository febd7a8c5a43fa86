#include "formats/yaml/node.hpp"

#include "formats/yaml/scalar.hpp"

namespace troupe::formats::yaml {

bool Node::is_true() const { return is_bool() && (text().front() == 't' || text().front() == 'T'); }

double Node::number() const { return plain_number(text()).value_or(0); }

const Entry* Node::entry(std::string_view key) const {
  for (const Entry& candidate : entries()) {
    if (candidate.key.text() == key) return &candidate;
  }
  return nullptr;
}

const Node* Node::find(std::string_view key) const {
  const Entry* found = entry(key);
  return found != nullptr ? &found->value : nullptr;
}

}  // namespace troupe::formats::yaml

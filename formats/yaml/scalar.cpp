#include "formats/yaml/scalar.hpp"

#include <limits>

#include "formats/number.hpp"
#include "formats/text.hpp"

namespace troupe::formats::yaml {
namespace {

bool is_any_of(std::string_view text, auto... words) { return ((text == words) || ...); }

Node::Kind plain_kind(std::string_view text) {
  if (is_any_of(text, "", "~", "null", "Null", "NULL")) return Node::Kind::kNull;
  if (is_any_of(text, "true", "True", "TRUE", "false", "False", "FALSE")) return Node::Kind::kBool;
  return plain_number(text) ? Node::Kind::kNumber : Node::Kind::kString;
}

std::optional<Node::Kind> tagged_kind(std::string_view tag) {
  if (tag == "tag:yaml.org,2002:str") return Node::Kind::kString;
  if (is_any_of(tag, "tag:yaml.org,2002:int", "tag:yaml.org,2002:float")) return Node::Kind::kNumber;
  if (tag == "tag:yaml.org,2002:bool") return Node::Kind::kBool;
  if (tag == "tag:yaml.org,2002:null") return Node::Kind::kNull;
  return std::nullopt;
}

}  // namespace

std::optional<double> plain_number(std::string_view text) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (is_any_of(text, ".nan", ".NaN", ".NAN")) return std::numeric_limits<double>::quiet_NaN();
  if (is_any_of(text, ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF")) return kInfinity;
  if (is_any_of(text, "-.inf", "-.Inf", "-.INF")) return -kInfinity;
  return parse_number(text);
}

std::expected<Node::Kind, std::string> scalar_kind(std::string_view text, std::string_view tag, bool is_plain) {
  const Node::Kind untagged = is_plain ? plain_kind(text) : Node::Kind::kString;
  if (tag.empty()) return untagged;

  const auto tagged = tagged_kind(tag);
  if (!tagged) return std::unexpected("unknown YAML tag " + in_quotes(tag) + "; quote a value that starts with '!'");
  if (*tagged != Node::Kind::kString && *tagged != untagged) {
    return std::unexpected(in_quotes(text) + " does not fit its tag " + in_quotes(tag));
  }
  return *tagged;
}

}  // namespace troupe::formats::yaml

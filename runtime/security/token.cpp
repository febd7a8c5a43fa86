#include "runtime/security/token.hpp"

#include "runtime/security/checked_word.hpp"
#include "runtime/security/hex.hpp"

namespace troupe::security {
namespace {

constexpr std::string_view kTokenPrefix = "troupe1";

}  // namespace

std::string encode(const JoinToken& token) {
  std::vector<std::string> fields{from_hex(token.secret).value(), from_hex(token.authority).value()};
  fields.insert(fields.end(), token.addresses.begin(), token.addresses.end());
  return encode_word(kTokenPrefix, fields);
}

std::expected<JoinToken, std::string> decode_token(std::string_view text) {
  const auto fields = decode_word(kTokenPrefix, text);
  if (!fields) return std::unexpected("the join token " + fields.error());
  if (fields->size() < 3) return std::unexpected("the join token names no coordinator; create another");
  return JoinToken{to_hex(fields->at(0)), to_hex(fields->at(1)), {fields->begin() + 2, fields->end()}};
}

}  // namespace troupe::security

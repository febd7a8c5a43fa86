#include "runtime/security/checked_word.hpp"

#include <algorithm>

#include "runtime/security/hex.hpp"
#include "runtime/security/keys.hpp"

namespace troupe::security {
namespace {

constexpr size_t kMaxWordBytes = 8192;

std::string with_checksum(std::string_view body) { return std::string(body) + '_' + fingerprint(body).substr(0, 8); }

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace

std::string encode_word(std::string_view prefix, const std::vector<std::string>& fields) {
  std::string body(prefix);
  for (const std::string& field : fields) body += '_' + to_hex(field);
  return with_checksum(body);
}

std::expected<std::vector<std::string>, std::string> decode_word(std::string_view prefix, std::string_view text) {
  if (text.size() > kMaxWordBytes) return std::unexpected("is longer than 8 KiB; give it alone");
  text = trimmed(text);
  if (text.empty()) return std::unexpected("is empty");
  if (!text.starts_with(std::string(prefix) + '_')) {
    return std::unexpected("does not start with " + std::string(prefix) + "_; copy the whole of it");
  }

  const auto damaged = std::unexpected("is cut short or mistyped; copy the whole of it");
  const std::string_view body = text.substr(0, text.rfind('_'));
  if (text != with_checksum(body)) return damaged;

  std::vector<std::string> fields;
  for (std::string_view rest = body.substr(prefix.size()); !rest.empty();) {
    const std::string_view digits = rest.substr(1, rest.find('_', 1) - 1);
    std::optional<std::string> field = from_hex(digits);
    if (!field) return damaged;
    fields.push_back(*std::move(field));
    rest.remove_prefix(digits.size() + 1);
  }
  return fields;
}

}  // namespace troupe::security

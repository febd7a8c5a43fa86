// Bytes as one word for people to copy: a prefix, each field in hexadecimal after an underscore, and a checksum.
#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::security {

std::string encode_word(std::string_view prefix, const std::vector<std::string>& fields);

// Ignores space around the word. An error completes "the token ..." and never quotes the text.
std::expected<std::vector<std::string>, std::string> decode_word(std::string_view prefix, std::string_view text);

}  // namespace troupe::security

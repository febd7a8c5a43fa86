// Text as users write it: meant to be UTF-8, but every function here takes any bytes.
#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::formats {

// The text in lower case. Texts that differ only in case fold to the same bytes.
std::string fold_case(std::string_view text);

std::string upper_case(std::string_view text);

bool equal_ignoring_case(std::string_view left, std::string_view right);

// Orders texts by their upper-case forms, as GitHub does.
std::weak_ordering compare_ignoring_case(std::string_view left, std::string_view right);

size_t count_characters(std::string_view text);

// The text with U+FFFD for each byte that is not part of a character. Protobuf strings accept nothing else.
std::string to_valid_utf8(std::string_view text);

// The text if it fits in `max_bytes`; else its start, cut between characters, and an ellipsis, together within the
// limit.
std::string shortened(std::string_view text, size_t max_bytes);

// The text without ASCII white space at either end.
std::string_view trimmed(std::string_view text);

// The length in bytes of the first character if it is white space, such as a no-break space; else 0.
size_t leading_space(std::string_view text);

// The parts between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

// A user's text as part of a message: in single quotes, short, on one line and valid UTF-8.
std::string in_quotes(std::string_view text);

}  // namespace troupe::formats

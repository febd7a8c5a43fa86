// How results are put into words, for expressions and for people.
#pragma once

#include <string>
#include <string_view>

#include "formats/text.hpp"
#include "proto/admin.pb.h"

namespace troupe::actors {

// "success", "failure" and so on.
inline std::string status_word(v1::Status status) {
  return formats::fold_case(std::string_view(v1::Status_Name(status)).substr(std::string_view("STATUS_").size()));
}

// Any text, made fit for a message's field: bounded, and valid UTF-8.
inline std::string reason_text(std::string_view text) { return formats::to_valid_utf8(formats::shortened(text, 4096)); }

}  // namespace troupe::actors

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace troupe::keeper {

// The texts that give a secret away: itself, its telling lines, and those as programs commonly encode them.
// They are sorted and distinct, and there are none for a blank secret.
std::vector<std::string> secret_forms(std::string_view secret);

// Without white space at either end.
std::string_view trim_blanks(std::string_view text);

}  // namespace troupe::keeper

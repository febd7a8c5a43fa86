#pragma once

#include <functional>
#include <span>
#include <string>

#include "runtime/keeper/descriptor.hpp"

namespace troupe::keeper {

struct GlobSearch {
  std::string workspace;  // Relative patterns start here, and nothing outside it is found.
  std::string home;       // What `~` stands for.
  bool follow_links = false;
};

// Visits everything but directories that the patterns match, with the meaning and in the order of @actions/glob:
// a directory that matches takes its descendants with it, and the last pattern that matches decides.
Fallible<> glob(const GlobSearch& search, std::span<const std::string> patterns,
                const std::function<Fallible<>(const std::string& path)>& visit);

}  // namespace troupe::keeper

#pragma once

#include <set>
#include <vector>

#include "formats/diagnostic.hpp"

namespace troupe::formats {

// Collects the diagnostics of one file. It drops repeats, which aliases cause, and keeps the first thousand by
// position.
class Findings {
 public:
  void add(Diagnostic diagnostic);

  // Whether something is already reported at the position of `diagnostic`.
  bool has_one_at(const Diagnostic& diagnostic) const;

  // Past this point costly wording is wasted.
  bool overflowed() const;

  // In the order of the file. If some were left out, the last says so.
  std::vector<Diagnostic> list() const;

 private:
  std::set<Diagnostic> kept_;
};

}  // namespace troupe::formats

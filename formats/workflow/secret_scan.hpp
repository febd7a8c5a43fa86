#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>

#include "formats/expression/parser.hpp"
#include "proto/workflow.pb.h"

namespace troupe::formats {

// Gathers the secrets that expressions name, so that a job can be given only those.
class SecretScan {
 public:
  void add(const v1::Template& source);
  void add(const v1::JobBody& body);

  // About the memory that `write_to` takes.
  size_t bytes() const;

  void write_to(v1::JobBody& body) const;

 private:
  void add_expression(std::string_view text);
  void add_part(const Expression& part);

  std::set<std::string> names_;
  bool all_ = false;
};

}  // namespace troupe::formats

// The expression language of GitHub Actions: what stands between `${{` and `}}`.
#pragma once

#include <expected>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/expression/value.hpp"

namespace troupe::formats {

// All that an expression can see.
struct Scope {
  Value::Object contexts;

  // What the status functions return.
  bool success = true;
  bool failure = false;
  bool cancelled = false;

  // Answers hashFiles(patterns...). Without it that function is an error.
  std::function<std::expected<std::string, std::string>(const std::vector<std::string>&)> hash_files;
};

// Evaluates one expression, written without `${{ }}`. Naming a context that is not in scope is an error.
std::expected<Value, std::string> evaluate_expression(std::string_view text, const Scope& scope);

}  // namespace troupe::formats

#include "formats/diagnostic.hpp"

#include <fmt/core.h>

namespace troupe::formats {

std::string describe(std::string_view path, const Diagnostic& diagnostic) {
  return fmt::format("{}:{}:{}: {}", path, diagnostic.line, diagnostic.column, diagnostic.message);
}

}  // namespace troupe::formats

#include "cli/view/style.hpp"

#include <array>
#include <utility>

namespace troupe::cli {

std::string Palette::paint(Colour colour, std::string_view text) const {
  static constexpr std::array kCodes = {"0", "1", "2", "31", "32", "33", "34", "35", "36"};
  if (!enabled_ || colour == Colour::kPlain || text.empty()) return std::string(text);
  return std::string("\x1b[").append(kCodes.at(std::to_underlying(colour))).append("m").append(text).append("\x1b[0m");
}

}  // namespace troupe::cli

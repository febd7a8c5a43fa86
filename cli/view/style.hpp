#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace troupe::cli {

enum class Colour { kPlain, kBold, kDim, kRed, kGreen, kYellow, kBlue, kMagenta, kCyan };

// Colours text, or leaves it alone where colour is off.
class Palette {
 public:
  explicit Palette(bool enabled = false) : enabled_(enabled) {}

  bool enabled() const { return enabled_; }
  std::string paint(Colour colour, std::string_view text) const;

 private:
  bool enabled_;
};

struct Screen {
  size_t rows = 24;
  size_t columns = 80;
};

}  // namespace troupe::cli

#pragma once

#include <cstddef>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "cli/view/style.hpp"

namespace troupe::cli {

struct Cell {
  std::string text;  // Any bytes; the table makes them printable.
  Colour colour = Colour::kPlain;
};

// Rows in aligned columns. A column that is empty throughout takes no room.
class Table {
 public:
  Table() = default;
  explicit Table(std::initializer_list<std::string_view> headings);

  void add(std::vector<Cell> row);

  // One line per row, cut at `max_width` columns.
  std::string render(const Palette& palette, size_t max_width = std::numeric_limits<size_t>::max()) const;

 private:
  std::vector<std::vector<Cell>> rows_;
  std::vector<size_t> widths_;
};

// A row of a name and a value; nothing if the value is empty.
void add_fact(Table& facts, const char* name, std::string value);

// The heading and the lines, set in; nothing if there are no lines.
std::string section(std::string_view heading, std::string_view lines, const Palette& palette);

}  // namespace troupe::cli

#include "cli/view/table.hpp"

#include <algorithm>

#include "cli/view/text.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kColumnGap = 2;
// A longer cell pushes the rest of its own row aside, rather than widen every row.
constexpr size_t kMaxColumnWidth = 64;

}  // namespace

Table::Table(std::initializer_list<std::string_view> headings) {
  std::vector<Cell> row;
  for (const std::string_view heading : headings) row.push_back({std::string(heading), Colour::kDim});
  add(std::move(row));
}

void Table::add(std::vector<Cell> row) {
  widths_.resize(std::max(widths_.size(), row.size()));
  for (size_t column = 0; column < row.size(); ++column) {
    row[column].text = printable(row[column].text);
    widths_[column] = std::max(widths_[column], std::min(width_of(row[column].text), kMaxColumnWidth));
  }
  rows_.push_back(std::move(row));
}

std::string Table::render(const Palette& palette, size_t max_width) const {
  std::string lines;
  for (const std::vector<Cell>& row : rows_) {
    size_t used = 0;
    size_t start = 0;
    for (size_t column = 0; column < row.size() && start < max_width; ++column) {
      if (widths_[column] == 0) continue;
      const std::string text = clipped(row[column].text, max_width - start);
      if (!text.empty()) {
        lines.append(start - used, ' ').append(palette.paint(row[column].colour, text));
        used = start + width_of(text);
      }
      start = std::max(used, start + widths_[column]) + kColumnGap;
    }
    lines += '\n';
  }
  return lines;
}

void add_fact(Table& facts, const char* name, std::string value) {
  if (!value.empty()) facts.add({{name, Colour::kDim}, {std::move(value)}});
}

std::string section(std::string_view heading, std::string_view lines, const Palette& palette) {
  if (lines.empty()) return {};
  std::string text = "\n" + palette.paint(Colour::kBold, heading) + "\n";
  while (!lines.empty()) text.append("  ").append(take_line(lines)).append("\n");
  return text;
}

}  // namespace troupe::cli

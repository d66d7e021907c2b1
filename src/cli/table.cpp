#include "cli/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/text.h"

namespace tercel::cli {
namespace {

// A longer cell pushes the rest of its own row to the right, and leaves the other rows alone.
constexpr size_t widest_column = 60;

size_t character_count(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

void Table::add(std::vector<std::string> cells) {
  for (size_t column = 0; column < cells.size(); ++column) {
    cells[column] = one_line(cells[column]);
    const size_t width = character_count(cells[column]);
    if (width <= widest_column) widths_.at(column) = std::max(widths_.at(column), width);
  }
  rows_.push_back(std::move(cells));
}

void Table::print() const { print_rows(""); }

void Table::print_under(std::string_view title) const {
  fmt::print("\n{}\n", one_line(title));
  print_rows("  ");
}

void Table::print_rows(std::string_view indent) const {
  for (const std::vector<std::string>& row : rows_) {
    std::string line(indent);
    for (size_t column = 0; column < row.size(); ++column) {
      line += alignments_[column] == '<' ? fmt::format("{:<{}}  ", row[column], widths_[column])
                                         : fmt::format("{:>{}}  ", row[column], widths_[column]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", line);
  }
}

}  // namespace tercel::cli

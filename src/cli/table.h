#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tercel::cli {

/// Text in aligned columns. Cells are made printable, so they may hold names from a model file.
class Table {
 public:
  /// `alignments` has a '<' (left) or a '>' (right) for each column.
  explicit Table(std::string_view alignments)
      : alignments_(alignments), widths_(alignments.size()) {}

  void add(std::vector<std::string> cells);

  void print() const;
  /// Prints a blank line and `title`, and the table indented under it.
  void print_under(std::string_view title) const;

 private:
  void print_rows(std::string_view indent) const;

  std::string alignments_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tercel::cli

#include "graph/dot.h"

#include <fmt/core.h>

#include "core/text.h"

namespace tercel {
namespace {

// Graphviz cannot scan a string of more than 16 KB, and an escape takes up to five bytes.
constexpr size_t most_bytes_in_line = 1000;

void append_escaped(std::string& label, std::string_view line) {
  for (const char c : printable(line.substr(0, most_bytes_in_line))) {
    switch (c) {
      case '"': label += "\\\""; break;
      case '\\': label += "\\\\"; break;
      case '\n': label += "\\n"; break;
      case '&': label += "&amp;"; break;  // Graphviz decodes entities even in plain labels
      default: label += c;
    }
  }
  if (line.size() > most_bytes_in_line) label += "...";
}

std::string_view color_of(DotWriter::Role role) {
  switch (role) {
    case DotWriter::Role::input: return "#d8ecd4";
    case DotWriter::Role::output: return "#f9e3c6";
    case DotWriter::Role::operation: break;
  }
  return "#e6ecf5";
}

}  // namespace

int DotWriter::box(Role role, std::initializer_list<std::string_view> lines) {
  std::string label;
  for (const std::string_view line : lines) {
    if (!label.empty() && !line.empty()) label += "\\n";
    append_escaped(label, line);
  }
  statements_ +=
      fmt::format("  n{} [label=\"{}\", fillcolor=\"{}\"];\n", box_count_, label, color_of(role));
  return box_count_++;
}

void DotWriter::arrow(int from, int to) { statements_ += fmt::format("  n{} -> n{};\n", from, to); }

std::string DotWriter::finish() const {
  return "digraph {\n"
         "  node [shape=box, style=\"rounded,filled\", fontname=\"Helvetica\", fontsize=11];\n" +
         statements_ + "}\n";
}

}  // namespace tercel

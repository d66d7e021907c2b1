#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace tercel {

/// Writes a directed graph in Graphviz's DOT language. Labels may hold any bytes, and stay text.
class DotWriter {
 public:
  enum class Role : uint8_t { input, operation, output };

  /// Adds a box with the lines that are not empty, and returns its number. They count from 0.
  int box(Role role, std::initializer_list<std::string_view> lines);
  void arrow(int from, int to);

  std::string finish() const;

 private:
  std::string statements_;
  int box_count_ = 0;
};

}  // namespace tercel

#pragma once

// How the rounds of a loop take an array apart, and put one together.

#include <cstddef>
#include <vector>

#include "tercel/array.h"

namespace tercel {

/// A copy of the part at one position of the first axis.
Array row_of(const Array& array, int64_t position);

/// Joins arrays of one type and shape along a new first axis, as they come.
class Stack {
 public:
  bool empty() const { return count_ == 0; }
  void add(const Array& row);
  Array finish() &&;

 private:
  int64_t count_ = 0;
  DType dtype_{};
  Shape row_shape_;
  std::vector<std::byte> bytes_;
};

}  // namespace tercel

#pragma once

// How the rounds of a loop take a tensor apart, and put one together. As a rule they copy arrays,
// which takes no plan; where the call keeps history, they build views and a concatenation.

#include <cstddef>
#include <vector>

#include "program/call.h"

namespace tercel {

/// The parts of a tensor along its first axis.
class Rows {
 public:
  Rows(const Call& call, const Tensor& whole);

  Tensor operator[](int64_t position) const;

 private:
  const Call& call_;
  Tensor whole_;
  Array elements_;
};

/// Joins tensors of one type and shape along a new first axis, as they come.
class Stack {
 public:
  explicit Stack(const Call& call) : call_(call) {}

  bool empty() const { return count_ == 0; }
  void add(const Tensor& row);
  Tensor finish() const;

 private:
  const Call& call_;
  int64_t count_ = 0;
  DType dtype_{};
  Shape row_shape_;
  std::vector<std::byte> bytes_;
  std::vector<Tensor> rows_;
};

}  // namespace tercel

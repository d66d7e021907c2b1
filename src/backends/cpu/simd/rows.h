#pragma once

// What the routines that compute, copy or reduce plain rows take.

#include <cstdint>

namespace tercel::cpu {

/// An instruction of a machine with one accumulator, and the elements of `slot` as its operand.
struct ArithmeticStep {
  // clang-format off
  enum class Op : uint8_t {
    load, store, add, subtract, subtract_from, multiply, divide, divide_into, maximum, minimum,
    negate, abs, sqrt, clip,
  };
  // clang-format on
  Op op;
  int slot;
  float low = 0;  ///< Of a clip.
  float high = 0;
};

/// A two-axis copy of 4-byte elements.
struct MatrixCopy {
  int64_t rows;
  int64_t columns;
  int64_t from_row;
  int64_t from_column;
  int64_t to_row;
  int64_t to_column;
};

/// `rows` rows of `columns`, reduced along one of the two.
struct ColumnReduction {
  const float* input;
  int64_t rows;
  int64_t row_stride;
  int64_t columns;
  float* output;
  float divisor;
};

/// The softmax of scale * input + mask, row by row.
struct SoftmaxRows {
  const float* input;
  float* output;  ///< May be the input.
  int64_t rows;
  int64_t length;
  int64_t stride;
  float scale = 1;
  const float* mask = nullptr;
  int64_t mask_stride = 0;
  /// If not null, the rows are left undivided, and their sums go here.
  float* totals = nullptr;
};

}  // namespace tercel::cpu

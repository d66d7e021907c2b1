#pragma once

// What the routines for products of bytes and of bfloat16 take.

#include <cstdint>
#include <span>

#include "backends/cpu/simd/products.h"
#include "tercel/dtype.h"

namespace tercel::cpu {

/// Rows of A, on their way into words.
struct Staging {
  const void* source;
  const int64_t* offsets;
  int64_t rows;
  std::span<const Run> runs;
  float* words;
  int64_t row_words;
  bool flips_sign;  ///< Makes signed bytes unsigned, 128 larger.
};

struct WordFinish;

/// Finishes the sums while they are in registers, or else leaves whole vectors of them in C, bare,
/// and returns false.
using MultiplyWords = bool (*)(const PanelProduct& product, const WordFinish& finish);

/// A product whose 32-bit words each hold several steps along the depth.
struct WordFormat {
  int64_t depth;         ///< The elements in a word.
  int64_t column_bytes;  ///< What a word of B takes in memory.
  void (*stage)(const Staging& staging);
  /// Joins the rows of a plain panel. For bytes it also sums the columns.
  void (*interleave)(const void* panel, int64_t rows, int64_t width, bool flips_sign, void* words,
                     int32_t* column_sums);
  MultiplyWords multiply;
  /// If not 0, words go in steps of this many, and one more step holds sums of its own.
  int64_t step = 0;
  /// What `multiply` takes off each byte of A.
  int32_t a_shift = 0;
};

/// How bytes stand for numbers.
struct ByteCoding {
  bool is_present = false;
  bool is_signed = false;
  float scale = 0;
  float inverse = 0;
  float zero = 0;

  float lowest() const { return is_signed ? -128 : 0; }
};

/// What becomes of a block of bare sums, whose rows lie a panel's width apart.
struct WordFinish {
  const float* sums;
  int64_t rows;
  int64_t columns;
  /// Null unless the sums are integers, from which a_zero * column_sums + b_zeros * row_sums goes.
  const int32_t* column_sums = nullptr;
  int32_t a_zero = 0;
  const int32_t* row_sums = nullptr;
  const int32_t* b_zeros = nullptr;
  Finish floats;
  ByteCoding rounding;
  const uint8_t* byte_residual = nullptr;
  ByteCoding residual_coding;
  ByteCoding result_coding;
  DType result_type;
  void* results;
  int64_t result_stride;
};

}  // namespace tercel::cpu

#pragma once

// What the routines for products of floats take.

#include <cstddef>
#include <cstdint>
#include <span>

namespace tercel::cpu {

/// The rows that one register tile of a product covers. With two vectors across, its 12 sums, two
/// weights and one input fill AVX2's 16 registers; with four across, 29 of the 32 that AVX-512 and
/// NEON have.
inline constexpr int tile_rows = 6;

/// With up to this many rows, a product takes as long as its weights take to come from memory.
inline constexpr int streaming_rows = 3;

/// Rows that start at any offsets from a base.
struct RowSet {
  float* base;
  const int64_t* offsets;
  int64_t rows;
  int64_t columns;
};

/// The parameters of a unary function, and what is done to its result.
struct UnarySettings {
  float alpha = 0;
  float beta = 0;
  float scale = 1;
  float bias = -0.0F;  // which changes no number, nor the sign of a zero
};

using Activation = void (*)(const RowSet& rows, const UnarySettings& settings);

/// An `Epilogue`, with its operands found. Null pointers stand for parts that are absent.
struct Finish {
  const float* scale = nullptr;
  const float* bias = nullptr;
  const float* residual = nullptr;  ///< Laid out as the results are.
  bool residual_last = false;
  bool clips = false;
  UnarySettings unary;  ///< Of the clip, or of `activation`.
  /// Too long to apply in registers, so the caller does, while the results are in cache.
  Activation activation = nullptr;

  /// For the results from `feature` on, the first of which lies at `offset`.
  Finish from(int64_t feature, int64_t offset) const {
    Finish moved = *this;
    if (scale != nullptr) moved.scale += feature;
    if (bias != nullptr) moved.bias += feature;
    if (residual != nullptr) moved.residual += offset;
    return moved;
  }
};

/// A stretch of each row of A, which is how a convolution's taps are walked without unfolding them.
struct Run {
  int64_t offset;
  int64_t length;
  int64_t b_row = 0;  ///< For planning. The routines take the rows of B one after another.
};

/// C = A times one panel of B. A is read in place.
struct PanelProduct {
  const float* a;
  const int64_t* a_rows;
  std::span<const Run> runs;
  /// One row for each element of the runs, of `c.columns` rounded up to whole vectors.
  const void* b;
  RowSet c;
  bool accumulates = false;
  Finish finish;
  /// Weights that are needed soon, to be fetched a little at a time.
  std::span<const std::byte> upcoming;
  /// Whether C is unlikely to be in the cache.
  bool c_is_cold = false;
  /// For the routines that read both operands in place: from one step of the depth to the next.
  int64_t a_step = 1;
  int64_t b_step = 0;
  /// For products of four bytes to a word.
  bool a_is_signed = false;
};

using Multiply = void (*)(const PanelProduct& product);

/// C = A B, all row-major. Those of B and C lie `stride` apart.
struct DoubleProduct {
  const double* a;
  const double* b;
  double* c;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  int64_t stride;
};

}  // namespace tercel::cpu

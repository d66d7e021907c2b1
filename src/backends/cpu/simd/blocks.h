#pragma once

// Weights of 2, 4 or 8 bits, with a scale and a zero point for each block of a column.

#include "backends/cpu/simd/routines.h"

namespace tercel::cpu {

/// The weights lie in full panels, and a panel has a record for each block: rows of 32-bit words of
/// codes, a row of scales, and a row of zero points.
struct BlockFormat {
  int bits;
  int64_t block;
  /// Zero points are floats, or bytes, or take no room where all are `common_zero`.
  int64_t zero_bytes;
  float common_zero;
  int64_t record_bytes;

  int64_t words() const { return block * bits / 32; }
};

/// Where a word holds its code `index`. One shift and one mask give four neighbours, a byte each.
constexpr int code_position(int bits, int index) { return 8 * (index % 4) + bits * (index / 4); }

/// Some records of one panel.
struct BlockPanel {
  BlockFormat format;
  const std::byte* records;
  int64_t blocks;
};

/// Staged rows times a whole panel.
struct BlockProduct {
  const float* staged;
  int64_t staged_stride;
  BlockPanel b;
  RowSet c;
  Finish finish;
};

/// A product that decodes its weights in registers. It multiplies by the bare codes, and takes the
/// zero points out afterwards, so each block of a staged row ends in its scale and its sum.
struct BlockRoutines {
  static constexpr int64_t trailing_words = 2;

  int64_t inputs_per_word;
  /// Returns false if the row is so large that the bare products could overflow.
  bool (*stage)(const float* row, int64_t depth, int64_t block, float* staged);
  void (*multiply)(const BlockProduct& product);
};

}  // namespace tercel::cpu

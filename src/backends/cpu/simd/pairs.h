#pragma once

// Products of floats that keep the adders as busy as the multipliers.
//
// By Winograd's identity for inner products,
//   a1 b1 + a2 b2 = (a1 + b2) (a2 + b1) - a1 a2 - b1 b2,
// and the last two terms are summed once for each row of A and each column of B. So two steps along
// the depth cost two additions and one multiply-add. With one plain step beside each such pair, a
// core with two adders and two multipliers takes three steps in the time of two.
//
// The additions would round the smaller operand away, so both are first scaled to about 1, by
// powers of two. A result is then as if each weight were off by a few roundings of the typical one
// in its row and column.

#include <bit>
#include <numbers>

#include "backends/cpu/simd/routines.h"
#include "core/shapes.h"

namespace tercel::cpu {

/// 20 sums, two rows of four weights, two inputs and two factors fill the 32 registers.
inline constexpr int pair_tile_rows = 5;

/// Whole triples and whole vectors. A panel's block takes 36 KB, of a 48 KB L1.
inline constexpr int64_t pair_block_depth = 144;

/// The power of two that is nearest by ratio, for a positive and normal number.
inline float power_near(float x) {
  constexpr uint32_t exponent_bits = 0x7F80'0000;
  return std::bit_cast<float>(std::bit_cast<uint32_t>(x * std::numbers::sqrt2_v<float>) &
                              exponent_bits);
}

/// What evens out a matrix of weights: each is about its row's unit times its column's. A scale is
/// the inverse of a unit, or 1 if that is 0.
struct Balance {
  /// Over `size` floats.
  Balance(float* memory, int64_t depth, int64_t padded_columns)
      : depth(depth),
        column_units(memory),
        column_exponents(reinterpret_cast<int32_t*>(memory + padded_columns)),
        column_terms(memory + 2 * padded_columns),
        row_units(memory + 3 * padded_columns),
        row_scales(row_units + depth),
        suits_pairs(row_scales + depth) {}

  static int64_t size(int64_t depth, int64_t padded_columns) {
    return 3 * padded_columns + 2 * depth + 1;
  }

  int64_t depth;
  float* column_units;
  int32_t* column_exponents;  ///< Of the scales, unbiased and in their place in a float.
  float* column_terms;        ///< The sums of b1 b2.
  float* row_units;
  float* row_scales;
  /// 0 for weights that look designed and not trained, whose zeros and whole numbers may be meant
  /// to give exact results.
  float* suits_pairs;
};

/// Rows of A, scaled. Each array has room for whole tiles.
struct PairedRows {
  int64_t count;
  /// For each block of the depth, its part of every row.
  float* blocks;
  float* units;
  float* terms;  ///< The sums of a1 a2.

  float* at(int64_t first_step, int64_t row) const {
    return blocks + first_step * round_up(count, pair_tile_rows) + row * pair_block_depth;
  }
};

/// The room in which a row of several runs is put together.
inline int64_t pair_line_floats(int64_t depth) { return round_up(depth, 16) + 16; }

/// C = A times one panel of B, which is packed as for any other product.
struct PairedPanel {
  const PairedRows& a;
  const Balance& balance;
  int64_t first_column;
  const std::byte* b;
  /// The weights that are needed next.
  const std::byte* upcoming;
  float* scaled_b;  ///< Room for a block.
  float* sums;      ///< Room for a panel's width in each row.
  RowSet c;
  Finish finish;
};

/// For one type of weights.
struct PairRoutines {
  void (*balance)(const std::byte* panels, int64_t columns, const Balance& balance);
  /// Takes A from the product, with `room` for a tile of lines. False if a row does not suit pairs.
  bool (*scale_rows)(const PanelProduct& product, const Balance& balance, float* room,
                     const PairedRows& rows);
  /// For at least a tile of rows.
  void (*multiply)(const PairedPanel& panel);
};

}  // namespace tercel::cpu

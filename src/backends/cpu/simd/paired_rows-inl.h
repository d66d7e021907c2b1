// Scales the rows of A for pairs.h, on AVX-512.

#pragma once

#include <cmath>

#include "backends/cpu/simd/narrow-inl.h"
#include "backends/cpu/simd/pairs.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {

/// A row of A, whose elements count in the units of the weights' rows.
struct Line {
  const float* inputs;
  const float* units;
  int64_t length;

  HWY_INLINE Vector at(int64_t k, int64_t count) const {
    return load(inputs + k, count) * load(units + k, count);
  }

  HWY_INLINE bool has_larger(float bound, size_t wanted) const {
    size_t found = 0;
    for (int64_t k = 0; k < length && found < wanted; k += lanes)
      found += hn::CountTrue(tag, hn::Gt(hn::Abs(at(k, length - k)), splat(bound)));
    return found >= wanted;
  }

  /// From the sum of its squares. NaN if it does not suit pairs.
  HWY_INLINE float unit(float squares) const {
    constexpr float unsuited = std::numeric_limits<float>::quiet_NaN();
    if (squares < 0x1p-80F) return has_larger(0, 1) ? unsuited : 0;
    if (!(squares < 0x1p120F)) return unsuited;
    const float power = power_near(std::sqrt(squares / static_cast<float>(length)));
    // A few inputs that dwarf the rest, as in a one-hot row, would show each weight's rounding.
    return has_larger(power * 0x1p-10F, 8) ? power : unsuited;
  }
};

/// A row of one run stays where it is. Any other is put together in `room`.
HWY_INLINE const float* whole_row(const PanelProduct& p, int64_t row, float* room) {
  const float* a = p.a + p.a_rows[row];
  if (p.runs.size() == 1) return a + p.runs[0].offset;
  for (const Run& run : p.runs) {
    for_each_vector(run.length, [&](int64_t i, int64_t count) {
      store(load(a + run.offset + i, count), room + run.b_row + i);
    });
  }
  return room;
}

/// Scales a tile of lines, and sums the products of their pairs.
HWY_INLINE void scale_tile(const Line (&lines)[pair_tile_rows], const PairedRows& rows,
                           int64_t row) {
  Vector scales[pair_tile_rows];
  Vector terms[pair_tile_rows];
  Vector before[pair_tile_rows];
  TERCEL_UNROLL for (int r = 0; r < pair_tile_rows; ++r) {
    scales[r] = splat(rows.units[row + r] == 0 ? 0 : 1 / rows.units[row + r]);
    terms[r] = before[r] = splat(0);
  }
  for (int64_t block = 0; block < lines[0].length; block += pair_block_depth) {
    float* const to = rows.at(block, row);
    uint64_t ends_of_triples = 0x4924'9249'2492'4924;
    const int64_t length = std::min(pair_block_depth, lines[0].length - block);
    for_each_vector(length, [&](int64_t k, int64_t count) {
      const Vector units = load(lines[0].units + block + k, count);
      TERCEL_UNROLL for (int r = 0; r < pair_tile_rows; ++r) {
        const Vector x = load(lines[r].inputs + block + k, count) * units * scales[r];
        store(x, to + r * pair_block_depth + k);
        const Words partners{_mm512_maskz_alignr_epi32(ends_of_triples, words_of(x).raw,
                                                       words_of(before[r]).raw, lanes - 1)};
        terms[r] = hn::MulAdd(x, as_vector(partners), terms[r]);
        before[r] = x;
      }
      ends_of_triples >>= lanes % 3;
    });
  }
  TERCEL_UNROLL for (int r = 0; r < pair_tile_rows; ++r) rows.terms[row + r] = sum_of(terms[r]);
}

inline HWY_FLATTEN bool scale_rows(const PanelProduct& p, const Balance& balance, float* room,
                                   const PairedRows& rows) {
  const int64_t depth = balance.depth;
  for (int64_t row = 0; row < rows.count; row += pair_tile_rows) {
    Line lines[pair_tile_rows];
    Vector squares[pair_tile_rows];
    TERCEL_UNROLL for (int r = 0; r < pair_tile_rows; ++r) {
      lines[r] = {
          whole_row(p, std::min(row + r, rows.count - 1), room + r * pair_line_floats(depth)),
          balance.row_units, depth};
      squares[r] = splat(0);
    }
    for_each_vector(depth, [&](int64_t k, int64_t count) {
      TERCEL_UNROLL for (int r = 0; r < pair_tile_rows; ++r) {
        const Vector x = lines[r].at(k, count);
        squares[r] = hn::MulAdd(x, x, squares[r]);
      }
    });
    TERCEL_UNROLL for (int r = 0; r < pair_tile_rows; ++r) {
      rows.units[row + r] = lines[r].unit(sum_of(squares[r]));
      if (std::isnan(rows.units[row + r])) return false;
    }
    scale_tile(lines, rows, row);
  }
  return true;
}

}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

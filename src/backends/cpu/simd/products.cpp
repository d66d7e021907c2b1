// Products of floats.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/products.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/weights-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

Multiply multiply_narrow(DType weights) {
  if (weights == DType::i8) return multiply<ByteWeights>;
  return weights == DType::f16 ? multiply<Float16Weights> : multiply<BFloat16Weights>;
}

// A cache of keys or values is read once for each token, so it comes from memory.
constexpr int64_t rows_ahead = 12;

HWY_FLATTEN void dot_rows(const float* x, const float* rows, int64_t stride, int64_t count,
                          int64_t length, float* out) {
  for (int64_t r = 0; r < count; ++r, rows += stride) {
    Vector sum = splat(0);
    for_each_vector(length, [&](int64_t i, int64_t n) {
      __builtin_prefetch(rows + rows_ahead * stride + i);
      sum = hn::MulAdd(load(x + i, n), load(rows + i, n), sum);
    });
    out[r] = sum_of(sum);
  }
}

template <int Vectors>
HWY_INLINE void mix_columns(const float* weights, const ColumnReduction& mix, int64_t column,
                            int64_t last_count) {
  Vector sums[Vectors];
  TERCEL_UNROLL for (Vector& sum : sums) sum = splat(0);
  for (int64_t r = 0; r < mix.rows; ++r) {
    const float* row = mix.input + r * mix.row_stride + column;
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
      __builtin_prefetch(row + rows_ahead * mix.row_stride + v * lanes);
      sums[v] = hn::MulAdd(splat(weights[r]), load(row + v * lanes, last_count), sums[v]);
    }
  }
  TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
    store(sums[v] / splat(mix.divisor), mix.output + column + v * lanes, last_count);
  }
}

void mix_rows(const float* weights, const ColumnReduction& mix) {
  int64_t column = 0;
  for (; column + 4 * lanes <= mix.columns; column += 4 * lanes) {
    mix_columns<4>(weights, mix, column, lanes);
  }
  for (; column < mix.columns; column += lanes) {
    mix_columns<1>(weights, mix, column, mix.columns - column);
  }
}

void provide_products(Routines& routines) {
  routines.converts_f16 = converts_f16;
  routines.lanes = lanes;
  routines.panel_width = panel_width;
  routines.multiply = multiply<Floats>;
  routines.multiply_narrow = multiply_narrow;
  routines.dot_rows = dot_rows;
  routines.mix_rows = mix_rows;
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_products)
#endif

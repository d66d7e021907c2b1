// Products of doubles, whose operands are both read in place.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/double_products.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

/// `Vectors` vectors of the tag's width.
template <int Rows, int Vectors, class D>
HWY_INLINE void multiply_tile(D d, const DoubleProduct& p, int64_t row, int64_t column) {
  constexpr int64_t width = hn::MaxLanes(D());
  hn::Vec<D> sums[Rows][Vectors];
  TERCEL_UNROLL for (int i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] =
      hn::Zero(d);
  const double* a = p.a + row * p.depth;
  const double* b = p.b + column;
  for (int64_t k = 0; k < p.depth; ++k, b += p.stride) {
    hn::Vec<D> factors[Vectors];
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) factors[v] = hn::LoadU(d, b + v * width);
    TERCEL_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
      auto& sum = sums[i / Vectors][i % Vectors];
      sum = hn::MulAdd(hn::Set(d, a[i / Vectors * p.depth + k]), factors[i % Vectors], sum);
    }
  }
  TERCEL_UNROLL for (int i = 0; i < Rows * Vectors; ++i) {
    hn::StoreU(sums[i / Vectors][i % Vectors], d,
               p.c + (row + i / Vectors) * p.stride + column + i % Vectors * width);
  }
}

/// From `column` on, in ever narrower strips.
template <int Vectors, class D>
HWY_FLATTEN void multiply_strips(D d, const DoubleProduct& shared, int64_t column) {
  constexpr int height = 4;
  constexpr int64_t width = Vectors * hn::MaxLanes(D());
  const DoubleProduct p = shared;
  for (; column + width <= p.columns; column += width) {
    int64_t row = 0;
    for (; row + height <= p.rows; row += height) multiply_tile<height, Vectors>(d, p, row, column);
    for (; row < p.rows; ++row) multiply_tile<1, Vectors>(d, p, row, column);
  }
  if constexpr (Vectors > 1) {
    multiply_strips<Vectors / 2>(d, p, column);
  } else if constexpr (width > 1) {
    multiply_strips<1>(hn::Half<D>(), p, column);
  }
}

void multiply_doubles(const DoubleProduct& product) {
  multiply_strips<panel_vectors>(hn::ScalableTag<double>(), product, 0);
}

void provide_double_products(Routines& routines) { routines.multiply_doubles = multiply_doubles; }

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_double_products)
#endif

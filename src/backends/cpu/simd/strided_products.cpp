// Products whose operands are both read where they lie.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/strided_products.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

template <bool ByColumn>
struct Strided {
  static constexpr bool finishes = true;

  template <int Rows, int Vectors>
  static HWY_INLINE void sum(const PanelProduct& p, int64_t row, Prefetcher& /*prefetcher*/,
                             Vector (&sums)[Rows][Vectors]) {
    const int64_t last_count = p.c.columns - (Vectors - 1) * lanes;
    if (last_count >= lanes) {
      sum_columns(p, row, lanes, sums);
    } else {
      sum_columns(p, row, last_count, sums);
    }
  }

  template <int Rows, int Vectors>
  static HWY_INLINE void sum_columns(const PanelProduct& p, int64_t row, int64_t last_count,
                                     Vector (&sums)[Rows][Vectors]) {
    const auto vector_at = [&](const float* first, int v) __attribute__((always_inline)) {
      return load(first + v * lanes, v < Vectors - 1 ? lanes : last_count);
    };
    const float* a[Rows];
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
      a[r] = p.a + p.a_rows[row + r];
      TERCEL_UNROLL for (Vector& sum : sums[r]) sum = splat(0);
    }
    const auto* b = static_cast<const float*>(p.b);
    for (const Run& run : p.runs) {
      int64_t k = run.offset;
      for (int64_t left = run.length; left > 0; --left, k += p.a_step, b += p.b_step) {
        Vector factors[Vectors];
        TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) factors[v] = vector_at(b, v);
        TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
          TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
            accumulate(sums[r][v], ByColumn ? vector_at(a[r] + k, v) : splat(a[r][k]), factors[v]);
          }
        }
      }
    }
  }
};

void provide_strided_products(Routines& routines) {
  routines.multiply_strided = multiply<Strided<false>>;
  routines.multiply_by_column = multiply<Strided<true>>;
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_strided_products)
#endif

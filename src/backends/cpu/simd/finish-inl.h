// The last stage of every kernel with weights.

#if defined(TERCEL_SIMD_FINISH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TERCEL_SIMD_FINISH_INL_H
#undef TERCEL_SIMD_FINISH_INL_H
#else
#define TERCEL_SIMD_FINISH_INL_H
#endif

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {

/// Asks for the lines that a row of results will need, which are often in another core's cache.
template <int Vectors>
HWY_INLINE void prefetch_results(const float* base, const Finish& finish, int64_t offset) {
  TERCEL_UNROLL for (int64_t i = 0; i < Vectors * lanes; i += floats_per_line) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    asm("prefetchw %0" : : "m"(base[offset + i]));
#else
    __builtin_prefetch(base + offset + i, 1);
#endif
    if (finish.residual != nullptr) __builtin_prefetch(finish.residual + offset + i);
  }
}

/// Calls `action(sum, row, vector)`, a column of vectors at a time.
template <int Rows, int Vectors, class Action>
HWY_INLINE void for_each_sum(Vector (&sums)[Rows][Vectors], const Action& action) {
  TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
    TERCEL_UNROLL for (int r = 0; r < Rows; ++r) action(sums[r][v], r, v);
  }
}

template <int Rows, int Vectors>
HWY_INLINE void scale_and_bias(Vector (&sums)[Rows][Vectors], const Finish& finish,
                               int64_t columns) {
  TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
    const int64_t count = v < Vectors - 1 ? lanes : columns - v * lanes;
    if (finish.scale != nullptr) {
      const Vector scale = load(finish.scale + v * lanes, count);
      TERCEL_UNROLL for (int r = 0; r < Rows; ++r) sums[r][v] *= scale;
    }
    if (finish.bias != nullptr) {
      const Vector bias = load(finish.bias + v * lanes, count);
      TERCEL_UNROLL for (int r = 0; r < Rows; ++r) sums[r][v] += bias;
    }
  }
}

/// The rest of `store_tile`, after that.
template <int Rows, int Vectors>
HWY_INLINE void store_biased_tile(Vector (&sums)[Rows][Vectors], const Finish& finish, float* base,
                                  const int64_t* offsets, int64_t rows, int64_t columns) {
  const auto count = [&](int v) { return v < Vectors - 1 ? lanes : columns - v * lanes; };
  const auto add_residual = [&](Vector& sum, int r, int v) __attribute__((always_inline)) {
    if (r < rows) sum += load(finish.residual + offsets[r] + v * lanes, count(v));
  };
  if (finish.residual != nullptr && !finish.residual_last) for_each_sum(sums, add_residual);
  if (finish.clips) {
    const Vector low = splat(finish.unary.alpha);
    const Vector high = splat(finish.unary.beta);
    for_each_sum(sums, [&](Vector& sum, int, int) { sum = clip(sum, low, high); });
  }
  if (finish.residual_last) for_each_sum(sums, add_residual);
  TERCEL_UNROLL for (int r = 0; r < Rows; ++r) {
    if (r >= rows) break;
    float* row = base + offsets[r];
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) store(sums[r][v], row + v * lanes, count(v));
  }
}

/// Applies `finish` to a tile of sums, and stores it. Row `r` goes to `offsets[r]` from `base`, for
/// `rows` rows. Only the last vector of a row may be partial.
template <int Rows, int Vectors>
HWY_INLINE void store_tile(Vector (&sums)[Rows][Vectors], const Finish& finish, float* base,
                           const int64_t* offsets, int64_t rows, int64_t columns) {
  scale_and_bias(sums, finish, columns);
  store_biased_tile(sums, finish, base, offsets, rows, columns);
}

}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Weighted sums of positions along an axis, which is how images are resized.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/blends.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

template <int Vectors>
HWY_INLINE void blend_columns(const BlendedRows& task, int64_t taps, const float* input,
                              int64_t position, int64_t count, float* output) {
  Vector sums[Vectors];
  TERCEL_UNROLL for (Vector& sum : sums) sum = splat(-0.0F);
  for (int64_t tap = 0; tap < taps; ++tap, position += task.positions) {
    const float* row = input + task.indices[position] * task.inner;
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
      sums[v] = times_plus(task.weights[position], load(row + v * lanes, count), sums[v]);
    }
  }
  TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) store(sums[v], output + v * lanes, count);
}

HWY_INLINE void blend_rows(const BlendedRows& task, int64_t taps, int64_t block) {
  const float* input = task.input + block * task.extent * task.inner;
  for (int64_t position = task.first; position < task.last; ++position) {
    float* output = task.output + (block * task.positions + position) * task.inner;
    int64_t i = 0;
    for (; i + 4 * lanes <= task.inner; i += 4 * lanes)
      blend_columns<4>(task, taps, input + i, position, lanes, output + i);
    for (; i < task.inner; i += lanes)
      blend_columns<1>(task, taps, input + i, position, task.inner - i, output + i);
  }
}

/// Along the innermost axis, where several blocks share the loads of each index and weight.
template <int Blocks>
HWY_INLINE void blend_elements(const BlendedRows& task, int64_t taps, int64_t block) {
  const float* input = task.input + block * task.extent;
  float* output = task.output + block * task.positions;
  for (int64_t position = task.first; position < task.last; ++position) {
    float sums[Blocks];
    TERCEL_UNROLL for (float& sum : sums) sum = -0.0F;
    for (int64_t tap = 0, at = position; tap < taps; ++tap, at += task.positions) {
      TERCEL_UNROLL for (int b = 0; b < Blocks; ++b) {
        sums[b] += task.weights[at] * input[b * task.extent + task.indices[at]];
      }
    }
    TERCEL_UNROLL for (int b = 0; b < Blocks; ++b) output[b * task.positions + position] = sums[b];
  }
}

HWY_INLINE void blend_with(const BlendedRows& task, int64_t taps) {
  int64_t block = 0;
  for (; task.inner == 1 && block + 4 <= task.blocks; block += 4)
    blend_elements<4>(task, taps, block);
  for (; block < task.blocks; ++block)
    task.inner == 1 ? blend_elements<1>(task, taps, block) : blend_rows(task, taps, block);
}

HWY_FLATTEN void blend(const BlendedRows& shared) {
  const BlendedRows task = shared;
  task.taps == 2 ? blend_with(task, 2) : blend_with(task, task.taps);
}

void provide_blends(Routines& routines) { routines.blend = blend; }

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_blends)
#endif

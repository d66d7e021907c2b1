// Pools: windows that slide over each channel by itself.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/windows.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

/// The taps of a window that land inside the image, as positions.
struct Taps {
  int64_t first;
  int64_t end;
};

HWY_INLINE Taps taps_inside(const WindowAxis& axis, int64_t out, int64_t extent) {
  int64_t first = out * axis.stride - axis.pad_before;
  const int64_t end = std::min(first + axis.reach(), extent);
  if (first < 0) first += (axis.dilation - 1 - first) / axis.dilation * axis.dilation;
  return {first, end};
}

template <bool Maximum, int Vectors = 4>
HWY_INLINE void pool_pixel(const PoolRow& row, Taps down, Taps across, float* out,
                           int64_t channel = 0) {
  constexpr int64_t least = Vectors == 1 ? 1 : Vectors * lanes;
  for (; row.channels - channel >= least; channel += Vectors * lanes) {
    const int64_t count = Vectors == 1 ? row.channels - channel : lanes;
    Vector results[Vectors];
    TERCEL_UNROLL for (Vector& result : results) result = splat(Maximum ? -infinity : 0);
    for (int64_t y = down.first; y < down.end; y += row.window[0].dilation) {
      for (int64_t x = across.first; x < across.end; x += row.window[1].dilation) {
        TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
          const Vector value = load(row.input.at(y, x) + channel + v * lanes, count);
          results[v] = Maximum ? maximum(results[v], value) : results[v] + value;
        }
      }
    }
    TERCEL_UNROLL for (int v = 0; v < Vectors; ++v) {
      store(results[v], out + channel + v * lanes, count);
    }
  }
  if constexpr (Vectors > 1) pool_pixel<Maximum, 1>(row, down, across, out, channel);
}

void pool(const PoolRow& row) {
  const Taps down = taps_inside(row.window[0], row.y, row.input.height);
  for (int64_t x = 0; x < row.output.width; ++x) {
    const Taps across = taps_inside(row.window[1], x, row.input.width);
    if (row.takes_maximum) {
      pool_pixel<true>(row, down, across, row.output.at(row.y, x));
    } else {
      pool_pixel<false>(row, down, across, row.output.at(row.y, x));
    }
  }
}

/// The lanes of `from`, or of every other element if `stride` is 2.
HWY_INLINE Vector load_spaced(const float* from, [[maybe_unused]] int64_t stride) {
#if HWY_TARGET != HWY_SCALAR
  if (stride == 2) return hn::ConcatEven(tag, load(from + lanes), load(from));
#endif
  return load(from);
}

// All rows are pooled in depth and height before any is pooled along its width, since a load that
// straddles two recent stores would wait for them.
template <bool Maximum>
HWY_FLATTEN void pool_plane_with(const PoolPlane& shared) {
  const PoolPlane plane = shared;
  const auto [depth, height, width] = plane.extents;
  const WindowAxis deep = plane.window[0];
  const WindowAxis down = plane.window[1];
  const WindowAxis across = plane.window[2];
  constexpr float neutral = Maximum ? -infinity : 0;
  const auto join = [](Vector a, Vector b) { return Maximum ? maximum(a, b) : a + b; };

  const Taps layers = taps_inside(deep, plane.z, depth);
  for (int64_t y = 0; y < plane.output.height; ++y) {
    const Taps rows = taps_inside(down, y, height);
    float* line = plane.lines + y * plane.line_stride;
    for (int64_t x = 0; x < across.pad_before; x += lanes) store(splat(neutral), line + x);
    line += across.pad_before;
    for_each_vector(width, [&](int64_t x, int64_t count) {
      Vector result = splat(neutral);
      for (int64_t layer = layers.first; layer < layers.end; layer += deep.dilation) {
        for (int64_t row = rows.first; row < rows.end; row += down.dilation) {
          result = join(result, load(plane.input + (layer * height + row) * width + x, count));
        }
      }
      store(result, line + x);
    });
    for (int64_t x = 0; x < across.pad_after; x += lanes) store(splat(neutral), line + width + x);
  }
  for (int64_t y = 0; y < plane.output.height; ++y) {
    for_each_vector(plane.output.width, [&](int64_t x, int64_t count) {
      const float* first = plane.lines + y * plane.line_stride + x * across.stride;
      Vector result = load_spaced(first, across.stride);
      for (int64_t tap = 1; tap < across.size; ++tap) {
        result = join(result, load_spaced(first + tap * across.dilation, across.stride));
      }
      store(result, plane.output.at(y, x), count);
    });
  }
}

void pool_plane(const PoolPlane& plane) {
  plane.takes_maximum ? pool_plane_with<true>(plane) : pool_plane_with<false>(plane);
}

HWY_FLATTEN void unpool(const PoolRow& shared, const Image<float>& shared_sums) {
  const PoolRow row = shared;
  const Image<float> sums = shared_sums;
  const Taps down = taps_inside(row.window[0], row.y, row.input.height);
  for (int64_t place = 0; place < row.output.width; ++place) {
    const Taps across = taps_inside(row.window[1], place, row.input.width);
    const auto for_each_tap = [&](const auto& action) {
      for (int64_t y = down.first; y < down.end; y += row.window[0].dilation) {
        for (int64_t x = across.first; x < across.end; x += row.window[1].dilation) action(y, x);
      }
    };
    for_each_vector(row.channels, [&](int64_t i, int64_t n) {
      Vector largest = splat(-infinity);
      for_each_tap([&](int64_t y, int64_t x) {
        largest = maximum(largest, load(row.input.at(y, x) + i, n));
      });
      Vector unclaimed = load(row.output.at(row.y, place) + i, n);
      for_each_tap([&](int64_t y, int64_t x) {
        const Vector value = load(row.input.at(y, x) + i, n);
        const auto wins = hn::Or(hn::Eq(value, largest), hn::IsNaN(value));
        float* sum = sums.at(y, x) + i;
        store(load(sum, n) + hn::IfThenElseZero(wins, unclaimed), sum, n);
        unclaimed = hn::IfThenZeroElse(wins, unclaimed);
      });
    });
  }
}

void provide_windows(Routines& routines) {
  routines.unpool = unpool;
  routines.pool = pool;
  routines.pool_plane = pool_plane;
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_windows)
#endif

// The transforms of Winograd's convolution along one axis, at the points 0, 1, -1, 2, -2, 1/2, -1/2
// and infinity. As in the square form, the output's transform does the divisions.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/winograd_lines.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

/// The points x and -x, whose planes are `2 * index + 1` and the next.
struct Pair {
  float x;
  /// (t^2 - y^2)(t^2 - z^2) = t^4 - sum * t^2 + product, for the other two pairs.
  float sum;
  float product;
  /// One over the product of its distances to the other finite points.
  float weight;
};

constexpr Pair pair_at(float x, float y, float z) {
  return {x, y * y + z * z, y * y * z * z, 1 / (2 * x * x * (x * x - y * y) * (x * x - z * z))};
}

constexpr int pair_count = 3;
constexpr Pair pairs[pair_count] = {pair_at(1, 2, 0.5), pair_at(2, 1, 0.5), pair_at(0.5, 1, 2)};
constexpr int at_infinity = winograd_line_inputs - 1;
// The product of all three is t^6 - 21/4 t^4 + 21/4 t^2 - 1.
constexpr float middle = 5.25F;

template <bool Inside>
HWY_INLINE void transform_line(const LineSite site, float* planes, int64_t plane_stride) {
  for_each_vector(site.channels, [&](int64_t channel, int64_t count) {
    Vector d[winograd_line_inputs];
    TERCEL_UNROLL for (int i = 0; i < winograd_line_inputs; ++i) {
      const bool inside = Inside || (i >= site.first && i < site.last);
      d[i] =
          inside ? load(site.pixels + (i - site.first) * site.stride + channel, count) : splat(0);
    }
    const auto put = [&](int plane, Vector v) {
      store(v, planes + plane * plane_stride + channel);
    };
    put(0, times_plus(middle, d[4] - d[2], d[0] - d[6]));
    TERCEL_UNROLL for (int i = 0; i < pair_count; ++i) {
      const Pair pair = pairs[i];
      const Vector even = times_plus(pair.product, d[2], minus_times(d[6], pair.sum, d[4]));
      const Vector odd = times_plus(pair.product, d[1], minus_times(d[5], pair.sum, d[3]));
      put(2 * i + 1, times_plus(pair.x, odd, even));
      put(2 * i + 2, minus_times(even, pair.x, odd));
    }
    put(at_infinity, times_plus(middle, d[3] - d[5], d[7] - d[1]));
  });
}

HWY_FLATTEN void transform_input(const LineSite& site, float* planes, int64_t plane_stride) {
  if (site.first == 0 && site.last == winograd_line_inputs) {
    transform_line<true>(site, planes, plane_stride);
  } else {
    transform_line<false>(site, planes, plane_stride);
  }
}

/// g0 + g1 t + g2 t^2 + ... at each point.
template <int Taps>
HWY_FLATTEN void transform_weights(const LineWeights& weights, float* planes,
                                   int64_t plane_stride) {
  const auto [taps, tap_stride, used, count] = weights;
  for (int64_t at = 0; at < count; at += lanes) {
    Vector g[Taps];
    TERCEL_UNROLL for (int k = 0; k < Taps; ++k) g[k] =
        k < used ? load(taps + k * tap_stride + at) : splat(0);
    store(g[0], planes + at);
    TERCEL_UNROLL for (int i = 0; i < pair_count; ++i) {
      const float x = pairs[i].x;
      Vector halves[2];  // of the even and the odd powers, by Horner's rule
      TERCEL_UNROLL for (int k = Taps - 1; k >= 0; --k) {
        halves[k % 2] = k >= Taps - 2 ? g[k] : times_plus(x * x, halves[k % 2], g[k]);
      }
      store(times_plus(x, halves[1], halves[0]), planes + (2 * i + 1) * plane_stride + at);
      store(minus_times(halves[0], x, halves[1]), planes + (2 * i + 2) * plane_stride + at);
    }
    store(g[Taps - 1], planes + at_infinity * plane_stride + at);
  }
}

template <int Outputs>
HWY_FLATTEN bool transform_output(const float* planes, int64_t plane_stride, const RowSet& pixels,
                                  const Finish& finish) {
  Vector check = splat(0);
  for (int64_t channel = 0; channel < pixels.columns; channel += lanes) {
    const auto plane = [&](int index) { return load(planes + index * plane_stride + channel); };
    Vector y[Outputs][1];
    TERCEL_UNROLL for (int k = 0; k < Outputs; ++k) {
      y[k][0] = k == 0 ? plane(0) : k == Outputs - 1 ? plane(at_infinity) : splat(0);
    }
    TERCEL_UNROLL for (int i = 0; i < pair_count; ++i) {
      const Vector halves[2] = {plane(2 * i + 1) + plane(2 * i + 2),
                                plane(2 * i + 1) - plane(2 * i + 2)};
      float factor = pairs[i].weight;
      TERCEL_UNROLL for (int k = 0; k < Outputs; ++k) {
        y[k][0] = times_plus(factor, halves[k % 2], y[k][0]);
        factor *= pairs[i].x;
      }
    }
    TERCEL_UNROLL for (int k = 0; k < Outputs; ++k) check += y[k][0];
    store_tile(y, finish.from(channel, channel), pixels.base + channel, pixels.offsets, pixels.rows,
               pixels.columns - channel);
  }
  return hn::AllTrue(tag, hn::IsFinite(check));
}

template <int... Extra>
constexpr auto transforms_by_taps(std::integer_sequence<int, Extra...>) {
  return std::array{
      LineTransforms{transform_input, transform_weights<least_line_taps + Extra>,
                     transform_output<winograd_line_inputs + 1 - least_line_taps - Extra>}...};
}

LineTransforms line_transforms(int64_t taps) {
  static constexpr auto table =
      transforms_by_taps(std::make_integer_sequence<int, most_line_taps - least_line_taps + 1>());
  return table[taps - least_line_taps];
}

void provide_winograd_lines(Routines& routines) { routines.line_transforms = line_transforms; }

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_winograd_lines)
#endif

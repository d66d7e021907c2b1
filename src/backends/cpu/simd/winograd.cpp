// The transforms of Winograd's F(4x4, 3x3), at the points 0, a, -a, b, -b and infinity.
//
// a = 2/3 and b = 3/2 lose fewer bits than the usual 1 and 2. The divisions of the interpolation
// are moved from the weights' transform, which runs most often, to the output's.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tercel::cpu::HWY_NAMESPACE {
namespace {

constexpr float a = 2.0F / 3;
constexpr float b = 1.5F;
// For each point, one over the product of its distances to the other finite points. It is 1 for 0.
constexpr float over_a = static_cast<float>(1 / (2 * (4.0 / 9) * (4.0 / 9 - 2.25)));
constexpr float over_b = static_cast<float>(1 / (2 * 2.25 * (2.25 - 4.0 / 9)));

using Six = std::array<Vector, winograd_inputs>;
using Four = std::array<Vector, winograd_outputs>;

HWY_INLINE Six transform_input(const Six& d) {
  const Vector even_a = minus_times(d[4], b * b, d[2]);
  const Vector odd_a = minus_times(d[3], b * b, d[1]);
  const Vector even_b = minus_times(d[4], a * a, d[2]);
  const Vector odd_b = minus_times(d[3], a * a, d[1]);
  return {minus_times(d[0] + d[4], a * a + b * b, d[2]),
          times_plus(a, odd_a, even_a),
          minus_times(even_a, a, odd_a),
          times_plus(b, odd_b, even_b),
          minus_times(even_b, b, odd_b),
          minus_times(d[1] + d[5], a * a + b * b, d[3])};
}

/// g0 + g1 x + g2 x^2 at each point.
HWY_INLINE Six transform_weights(Vector g0, Vector g1, Vector g2) {
  const Vector even_a = times_plus(a * a, g2, g0);
  const Vector even_b = times_plus(b * b, g2, g0);
  return {g0,
          times_plus(a, g1, even_a),
          minus_times(even_a, a, g1),
          times_plus(b, g1, even_b),
          minus_times(even_b, b, g1),
          g2};
}

HWY_INLINE Four transform_output(const Six& m) {
  const Vector even_a = (m[1] + m[2]) * splat(over_a);
  const Vector odd_a = (m[1] - m[2]) * splat(over_a * a);
  const Vector even_b = m[3] + m[4];
  const Vector odd_b = m[3] - m[4];
  return {times_plus(over_b, even_b, even_a + m[0]), times_plus(over_b * b, odd_b, odd_a),
          times_plus(over_b * b * b, even_b, even_a * splat(a * a)),
          times_plus(over_b * b * b * b, odd_b, times_plus(a * a, odd_a, m[5]))};
}

template <bool Inside>
HWY_INLINE void transform_tile(const TileSite<const float>& site, float* planes,
                               int64_t plane_stride) {
  const Image<const float> image = site.image;
  const int64_t top = site.y;
  const int64_t left = site.x;
  for_each_vector(site.channels, [&](int64_t channel, int64_t count) {
    Six rows[winograd_inputs];
    for (int y = 0; y < winograd_inputs; ++y) {
      Six pixels;
      TERCEL_UNROLL for (int x = 0; x < winograd_inputs; ++x) {
        const bool inside = Inside || image.contains(top + y, left + x);
        pixels[x] = inside ? load(image.at(top + y, left + x) + channel, count) : splat(0);
      }
      const Six transformed = transform_input(pixels);
      TERCEL_UNROLL for (int x = 0; x < winograd_inputs; ++x) rows[x][y] = transformed[x];
    }
    for (int x = 0; x < winograd_inputs; ++x) {
      const Six column = transform_input(rows[x]);
      TERCEL_UNROLL for (int y = 0; y < winograd_inputs; ++y) {
        store(column[y], planes + (y * winograd_inputs + x) * plane_stride + channel);
      }
    }
  });
}

HWY_FLATTEN void winograd_input(const TileSite<const float>& site, float* planes,
                                int64_t plane_stride) {
  constexpr int far = winograd_inputs - 1;
  if (site.image.contains(site.y, site.x) && site.image.contains(site.y + far, site.x + far)) {
    transform_tile<true>(site, planes, plane_stride);
  } else {
    transform_tile<false>(site, planes, plane_stride);
  }
}

template <int PlaneRow>
HWY_FLATTEN void transform_weight_row(const float* taps, int64_t tap_stride, int64_t count,
                                      float* planes, int64_t plane_stride) {
  for (int64_t i = 0; i < count; i += lanes) {
    const auto column = [&](int x) {
      const auto tap = [&](int y) { return load(taps + (3 * y + x) * tap_stride + i); };
      return transform_weights(tap(0), tap(1), tap(2))[PlaneRow];
    };
    const Six row = transform_weights(column(0), column(1), column(2));
    TERCEL_UNROLL for (int x = 0; x < winograd_inputs; ++x) {
      store(row[x], planes + x * plane_stride + i);
    }
  }
}

void winograd_weights(const float* taps, int64_t tap_stride, int64_t count, int plane_row,
                      float* planes, int64_t plane_stride) {
  static constexpr std::array rows{transform_weight_row<0>, transform_weight_row<1>,
                                   transform_weight_row<2>, transform_weight_row<3>,
                                   transform_weight_row<4>, transform_weight_row<5>};
  rows[plane_row](taps, tap_stride, count, planes, plane_stride);
}

/// Stores row `y` of a tile, for one vector of channels.
HWY_INLINE void store_row(const Four& row, const TileSite<float>& site, int y, int64_t channel,
                          const Finish& finish) {
  const Image<float>& image = site.image;
  Vector sums[winograd_outputs][1];
  int64_t offsets[winograd_outputs];
  TERCEL_UNROLL for (int x = 0; x < winograd_outputs; ++x) {
    sums[x][0] = row[x];
    offsets[x] = (site.y + y) * image.row_stride + (site.x + x) * image.pixel_stride;
  }
  store_tile(sums, finish, image.data + channel, offsets, image.width - site.x,
             site.channels - channel);
}

HWY_FLATTEN bool winograd_output(const float* planes, int64_t plane_stride,
                                 const TileSite<float>& where, const Finish& all_channels) {
  const TileSite<float> site = where;
  const int64_t height = std::min<int64_t>(winograd_outputs, site.image.height - site.y);
  Vector check = splat(0);
  for (int64_t channel = 0; channel < site.channels; channel += lanes) {
    Six rows[winograd_outputs];
    for (int x = 0; x < winograd_inputs; ++x) {
      Six column;
      TERCEL_UNROLL for (int y = 0; y < winograd_inputs; ++y) {
        column[y] = load(planes + (y * winograd_inputs + x) * plane_stride + channel);
      }
      const Four transformed = transform_output(column);
      TERCEL_UNROLL for (int y = 0; y < winograd_outputs; ++y) rows[y][x] = transformed[y];
    }
    const Finish finish = all_channels.from(channel, channel);
    for (int y = 0; y < height; ++y) {
      const Four row = transform_output(rows[y]);
      check += (row[0] + row[1]) + (row[2] + row[3]);
      store_row(row, site, y, channel, finish);
    }
  }
  return hn::AllTrue(tag, hn::IsFinite(check));
}

void provide_winograd(Routines& routines) {
  routines.winograd_input = winograd_input;
  routines.winograd_weights = winograd_weights;
  routines.winograd_output = winograd_output;
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_winograd)
#endif

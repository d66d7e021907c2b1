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
HWY_INLINE Six plane_row_of(const float* taps, int64_t tap_stride) {
  const auto column = [&](int x) {
    const auto tap = [&](int y) { return load(taps + (3 * y + x) * tap_stride); };
    return transform_weights(tap(0), tap(1), tap(2))[PlaneRow];
  };
  return transform_weights(column(0), column(1), column(2));
}

template <int PlaneRow>
HWY_FLATTEN void transform_weight_row(const float* taps, int64_t tap_stride, int64_t count,
                                      float* planes, int64_t plane_stride) {
  for (int64_t i = 0; i < count; i += lanes) {
    const Six row = plane_row_of<PlaneRow>(taps + i, tap_stride);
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

// A row of planes of four tiles takes 24 registers, and the taps of 16 channels stay in L1.
constexpr int tiles_at_once = 4;
constexpr int64_t block_channels = 16;
constexpr int plane_count = winograd_inputs * winograd_inputs;

/// Some tiles and channels of a `FewTiles`, with their inputs at fixed distances.
struct TileBlock {
  int64_t first_tile;
  int64_t tiles;
  int64_t first_channel;
  int64_t channels;
  const float* upcoming;  ///< The first tap of a later block.
  alignas(64) float inputs[plane_count][tiles_at_once][block_channels];
};

template <int PlaneRow>
HWY_NOINLINE HWY_FLATTEN void multiply_plane_row(const FewTiles& task, const TileBlock& block,
                                                 int64_t column) {
  const int64_t width = task.width;
  const int64_t tap_stride = task.channels * width;
  const float* taps = task.panel + block.first_channel * width + column;
  // Between them, the rows of planes and the columns fetch all nine taps.
  const float* upcoming = block.upcoming + PlaneRow * tap_stride + column * block_channels;
  Vector sums[tiles_at_once][winograd_inputs];
  for_each_sum(sums, [](Vector& sum, int, int) { sum = splat(0); });
  for (int64_t k = 0; k < block.channels; ++k, taps += width, upcoming += lanes) {
    __builtin_prefetch(upcoming, 0, 2);
    if constexpr (PlaneRow < 3) __builtin_prefetch(upcoming + 6 * tap_stride, 0, 2);
    const Six weights = plane_row_of<PlaneRow>(taps, tap_stride);
    for_each_sum(sums, [&](Vector& sum, int tile, int x) {
      accumulate_product(sum, block.inputs[PlaneRow * winograd_inputs + x][tile][k], weights[x]);
    });
  }
  const auto [first, tile_stride, plane_stride] = task.sums;
  float* to =
      first + block.first_tile * tile_stride + PlaneRow * winograd_inputs * plane_stride + column;
  const bool accumulates = block.first_channel > 0;
  TERCEL_UNROLL for (int tile = 0; tile < tiles_at_once; ++tile, to += tile_stride) {
    if (tile >= block.tiles) break;
    TERCEL_UNROLL for (int x = 0; x < winograd_inputs; ++x) {
      float* place = to + x * plane_stride;
      store(accumulates ? sums[tile][x] + load(place) : sums[tile][x], place);
    }
  }
}

void gather_inputs(const FewTiles::Planes& inputs, TileBlock& block) {
  const int64_t channels = block.channels;
  for (int tile = 0; tile < tiles_at_once; ++tile) {
    const int64_t source = block.first_tile + std::min<int64_t>(tile, block.tiles - 1);
    const float* from = inputs.first + source * inputs.tile_stride + block.first_channel;
    for (int plane = 0; plane < plane_count; ++plane, from += inputs.plane_stride) {
      for (int64_t k = 0; k < channels; k += lanes)
        store(load(from + k), &block.inputs[plane][tile][k]);
    }
  }
}

[[maybe_unused]] void winograd_products(const FewTiles& task) {
  static constexpr std::array plane_rows{multiply_plane_row<0>, multiply_plane_row<1>,
                                         multiply_plane_row<2>, multiply_plane_row<3>,
                                         multiply_plane_row<4>, multiply_plane_row<5>};
  TileBlock block;
  for (int64_t channel = 0; channel < task.channels; channel += block_channels) {
    const int64_t ahead = channel + 2 * block_channels;
    block.first_channel = channel;
    block.channels = std::min(block_channels, task.channels - channel);
    block.upcoming = ahead < task.channels ? task.panel + ahead * task.width
                                           : task.next_panel + (ahead - task.channels) * task.width;
    for (block.first_tile = 0; block.first_tile < task.tiles; block.first_tile += tiles_at_once) {
      block.tiles = std::min<int64_t>(tiles_at_once, task.tiles - block.first_tile);
      gather_inputs(task.inputs, block);
      for (int64_t column = 0; column < task.width; column += lanes) {
        for (const auto multiply : plane_rows) multiply(task, block, column);
      }
    }
  }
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
  if constexpr (lanes == 16) routines.winograd_products = winograd_products;
  routines.winograd_output = winograd_output;
}

}  // namespace
}  // namespace tercel::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
TERCEL_DISPATCH(provide_winograd)
#endif

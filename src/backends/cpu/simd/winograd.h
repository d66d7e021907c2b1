#pragma once

// What the routines for Winograd's convolutions take.

#include <cstdint>

#include "backends/cpu/simd/images.h"
#include "backends/cpu/simd/products.h"

namespace tercel::cpu {

/// Winograd's F(4x4, 3x3) takes 6x6 inputs to 4x4 outputs.
inline constexpr int winograd_inputs = 6;
inline constexpr int winograd_outputs = 4;

/// Along one axis, F(n, taps) takes 8 inputs to n = 9 - taps outputs. It rounds about as much as
/// the square form does.
inline constexpr int winograd_line_inputs = 8;
inline constexpr int least_line_taps = 2;
inline constexpr int most_line_taps = 6;

/// Where a Winograd tile lies: its corner, which may be outside the image, and its channels.
template <class Float>
struct TileSite {
  Image<Float> image;
  int64_t y;
  int64_t x;
  int64_t channels;
};

/// Up to this many, transforming the weights again for every four beats storing them.
inline constexpr int64_t most_few_tiles = 8;

/// The products of all planes of a few square tiles with one panel of plain weights.
struct FewTiles {
  /// A float of a tile's plane lies at tile * tile_stride + plane * plane_stride, plus its channel.
  struct Planes {
    float* first;
    int64_t tile_stride;
    int64_t plane_stride;
  };

  int64_t tiles;
  int64_t channels;
  Planes inputs;
  const float* panel;
  const float* next_panel;
  int64_t width;
  Planes sums;
};

/// The 8 pixels that a tile along one axis reads. Those before `first` and from `last` on are zero.
struct LineSite {
  const float* pixels;  ///< Number `first`.
  int64_t stride;
  int64_t first;
  int64_t last;
  int64_t channels;
};

/// `count` weights of each tap. Taps from `used` on are zero.
struct LineWeights {
  const float* taps;
  int64_t tap_stride;
  int64_t used;
  int64_t count;
};

/// The transforms of a tile along one axis, for one number of taps. As for a square one.
struct LineTransforms {
  void (*input)(const LineSite& site, float* planes, int64_t plane_stride);
  void (*weights)(const LineWeights& weights, float* planes, int64_t plane_stride);
  bool (*output)(const float* planes, int64_t plane_stride, const RowSet& pixels,
                 const Finish& finish);
};

}  // namespace tercel::cpu

#pragma once

// What the routines that pool, resize or stage an image take.

#include <array>
#include <cstdint>

#include "tercel/window.h"

namespace tercel::cpu {

/// A channels-last image.
template <class Float>
struct Image {
  Float* data;
  int64_t height;
  int64_t width;
  int64_t row_stride;
  int64_t pixel_stride;

  Float* at(int64_t y, int64_t x) const { return data + y * row_stride + x * pixel_stride; }
  bool contains(int64_t y, int64_t x) const { return y >= 0 && y < height && x >= 0 && x < width; }
};

/// A panel of an image's channels, on its way into the patch of a depthwise convolution.
struct BytePatch {
  Image<const uint8_t> from;
  Image<float> to;
  int64_t channels;
  bool is_signed;
  uint8_t zero;  ///< 128 larger, if the bytes are signed.
};

/// One output row of a pool.
struct PoolRow {
  Image<const float> input;
  Image<float> output;
  int64_t y;
  int64_t channels;
  const WindowAxis* window;
  bool takes_maximum;
};

/// One output plane of a pool over a volume of one channel. Both are dense.
struct PoolPlane {
  const float* input;
  std::array<int64_t, 3> extents;  ///< Of the input.
  const WindowAxis* window;        ///< The last has a stride of 1 or 2.
  bool takes_maximum;
  int64_t z;
  Image<float> output;
  /// For each output row, room for a padded input row and for two vectors more.
  float* lines;
  int64_t line_stride;
};

/// Positions [first, last) of a `kind::Blend` from [blocks, extent, inner] to [blocks, positions,
/// inner].
struct BlendedRows {
  const float* input;
  const int64_t* indices;
  const float* weights;
  float* output;
  int64_t blocks;
  int64_t extent;
  int64_t positions;
  int64_t inner;
  int64_t taps;
  int64_t first;
  int64_t last;
};

/// The inputs of a panel of a convolution with narrow groups, on their way into its patch. There a
/// pixel has a stretch for each of a group's inputs, in which every output finds its own.
struct GroupedPatch {
  Image<const float> from;
  Image<float> to;
  int64_t outputs;
  int64_t group_inputs;
  int64_t group_outputs;  ///< No fewer, and a divisor of the lanes.
};

}  // namespace tercel::cpu

#pragma once

// Images as TensorFlow and TFLite have them: [batch, spatial..., channels].

#include "ops/axes.h"
#include "ops/resize.h"

namespace tercel::ops {

/// To the order that layers take, and back. Rewrites cancel the pairs between two layers.
inline Tensor channels_first(const Tensor& x) { return move_axis(x, -1, 1); }
inline Tensor channels_last(const Tensor& x) { return move_axis(x, 1, -1); }

struct ImageResizing {
  Interpolation interpolation = Interpolation::linear;
  bool align_corners = false;
  bool half_pixel_centers = false;
};

/// Gives the image that height and width, in its own type.
Tensor resize_image(const Tensor& x, const Shape& extents, const ImageResizing& resizing);

}  // namespace tercel::ops

#pragma once

// Reading images at places that are computed. Images are [batch, channels, spatial...].

#include "ops/interpolation.h"

namespace tercel::ops {

/// `x` at each point of `grid` [batch, places..., spatial axes]. A point lists the last axis first,
/// and runs from -1 to 1 across the image.
Tensor grid_sample(const Tensor& x, const Tensor& grid, const Sampling& sampling);

/// The grid that takes the pixels of an image with those spatial `extents` through the matrices
/// `theta` [batch, axes, axes + 1].
Tensor affine_grid(const Tensor& theta, const Shape& extents, bool align_corners);

/// As `conv`, with each tap moved by `offsets` [batch, offset groups * taps * axes, places...] and
/// weighted by the optional `mask` [batch, offset groups * taps, places...].
Tensor deformable_conv(const Tensor& x, const Tensor& weights, const Tensor& offsets,
                       const Tensor& mask, const Window& window, int64_t groups,
                       int64_t offset_groups);

}  // namespace tercel::ops

#pragma once

// Pools over regions of images. `x` is [batch, channels, height, width], `boxes` is [count, 4] with
// the corners x1, y1, x2, y2, and `images` says which image each box lies in. The result is [count,
// channels, height, width], in bins.

#include <tuple>

#include "tercel/functions.h"

namespace tercel::ops {

struct RegionPooling {
  int64_t height = 1;
  int64_t width = 1;
  /// From the boxes' units to pixels.
  double scale = 1;

  // For `roi_align` alone.

  /// Along each side of a bin; 0 for as many as it spans pixels.
  int64_t samples = 0;
  /// Whether pixels have their centres at halves. If not, a region is at least one pixel wide.
  bool half_pixel = true;
  /// Takes the largest of the weighted pixels, rather than the mean of the samples.
  bool takes_maximum = false;

  auto fields() const { return std::tie(height, width, scale, samples, half_pixel, takes_maximum); }
};

/// Interpolates at evenly spaced places in each bin.
Tensor roi_align(const Tensor& x, const Tensor& boxes, const Tensor& images,
                 const RegionPooling& pooling);

/// Rounds each bin outward to whole pixels, and takes their maximum, or 0 if it has none.
Tensor roi_max_pool(const Tensor& x, const Tensor& boxes, const Tensor& images,
                    const RegionPooling& pooling);

}  // namespace tercel::ops

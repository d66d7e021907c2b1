#include "ops/images.h"

#include <array>

#include "core/fail.h"

namespace tercel::ops {
namespace {

/// The nearest pixels, worked out in single precision: where the exact place is whole, that is what
/// decides on which side of it TensorFlow lands.
Tensor nearest_pixels(int64_t from, int64_t to, const ImageResizing& resizing) {
  const int64_t corner = resizing.align_corners && to > 1 ? 1 : 0;
  const float scale = static_cast<float>(from - corner) / static_cast<float>(to - corner);
  const Tensor at = (cast(iota(to), DType::f32) + (resizing.half_pixel_centers ? 0.5 : 0)) * scale;
  const Tensor rounded = floor(cast(at, DType::f64) + (resizing.align_corners ? 0.5 : 0));
  return cast(clip(rounded, 0, static_cast<double>(from - 1)), DType::i64);
}

}  // namespace

Tensor resize_image(const Tensor& x, const Shape& extents, const ImageResizing& resizing) {
  require(x.rank() == 4 && x.extent(1) > 0 && x.extent(2) > 0 && extents.size() == 2 &&
              extents[0] > 0 && extents[1] > 0,
          "cannot resize an image of shape {} to {}", x.shape(), extents);
  Tensor y = channels_first(x);
  if (resizing.interpolation == Interpolation::nearest) {
    for (const int axis : {3, 2})
      y = take(y, nearest_pixels(y.extent(axis), extents[axis - 2], resizing), axis);
    return channels_last(y);
  }
  ResizeOptions options{.interpolation = resizing.interpolation};
  if (resizing.interpolation == Interpolation::cubic) options.table_steps = 1024;
  if (!resizing.half_pixel_centers) {
    options.alignment = resizing.align_corners ? Alignment::corners : Alignment::asymmetric;
  } else if (resizing.interpolation == Interpolation::cubic) {
    options.cubic_slope = -0.5;
    options.exclude_outside = true;
  }
  const auto axes = std::to_array<ResizedAxis>({{2, extents[0]}, {3, extents[1]}});
  return channels_last(resize(y, axes, options));
}

}  // namespace tercel::ops
